"""A training's progress: its curve of losses, and saving and restoring its whole state."""

import io
import math
import pickle
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from hohonet import ranks
from hohonet.errors import HohonetError
from hohonet.files import write_bytes
from hohonet.training.environment import Environment

POINTS = 50
MAX_STEPS_BETWEEN_POINTS = 200

Point = dict[str, float]


class Curve:
    """Each point has the mean losses since the one before. In between they stay on the device: a GPU need not wait."""

    def __init__(self, points: list[Point], total_steps: int) -> None:
        self.points, self.total_steps = points, total_steps
        self.interval = min(math.ceil(total_steps / POINTS), MAX_STEPS_BETWEEN_POINTS)
        self.recent: dict[str, list[Tensor]] = defaultdict(list)

    @property
    def steps_done(self) -> int:
        return int(self.points[-1]["step"]) if self.points else 0

    def status(self) -> str:
        return f"loss {self.points[-1]['loss']:.4f}" if self.points else ""

    def add(self, step: int, rate: float, losses: dict[str, Tensor]) -> Point | None:
        """The new point, if this step ends one."""
        for name, loss in losses.items():
            self.recent[name].append(loss.detach())
        if step % self.interval and step < self.total_steps:
            return None
        means = {f"{name}_loss": ranks.mean(torch.stack(values).mean()).item() for name, values in self.recent.items()}
        self.recent.clear()
        for name, mean in means.items():
            if not math.isfinite(mean):
                raise HohonetError(
                    f"training stopped by step {step}: the {name.replace('_', ' ')} is {mean}. "
                    "Lower the learning rate, set precision to fp32, or look for non-finite labels"
                )
        self.points.append({"step": step, "learning_rate": rate, "loss": sum(means.values()), **means})
        return self.points[-1]


class Snapshots:
    """Keeps `parts` (anything with a state dict) and the curve in one file, or nowhere.

    The caller names the file after everything that the training depends on, so a state that exists is the right one.
    It holds no random state, since each step is seeded, and so any number of processes can go on from it.
    """

    def __init__(self, path: Path | None, **parts: Any) -> None:
        self.path, self.parts = path, parts
        self.interval, self.saved_at = Environment.read().HOHONET_SNAPSHOT_SECONDS, time.monotonic()

    def restore(self) -> list[dict[str, float]]:
        """The curve so far, whose last point has the step to go on from."""
        state = ranks.on_first(self._read)
        for name, part in self.parts.items():
            if state.get(name):  # a loss scaler has no state on hardware that does not need one
                part.load_state_dict(state[name])
        return state.get("curve", [])

    def save_if_due(self, curve: list[dict[str, float]]) -> None:
        if self.path is None or time.monotonic() - self.saved_at < self.interval:
            return
        # Through memory, because torch.save hides why a file could not be written.
        content = io.BytesIO()
        torch.save({name: part.state_dict() for name, part in self.parts.items()} | {"curve": curve}, content)
        try:
            write_bytes(self.path, content.getvalue(), durable=True)
        except OSError as error:
            raise HohonetError(
                f"could not save the training's state, {content.tell() / 1e6:,.0f} MB, in {self.path.parent}: "
                f"{error.strerror}. Make room and run this again; it goes on from the last state that was saved"
            ) from None
        self.saved_at = time.monotonic()

    def _read(self) -> dict[str, Any]:
        if self.path is None or not self.path.exists():
            return {}
        try:
            state = torch.load(io.BytesIO(self.path.read_bytes()), map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, ValueError, pickle.UnpicklingError):
            print(f"{self.path} is damaged, so this training starts again", file=sys.stderr)
            return {}
        print(f"Going on from step {state['curve'][-1]['step']}", file=sys.stderr)
        return state
