"""Saving and restoring a training's whole state."""

import time
from pathlib import Path
from typing import Any

import torch

from hohonet.files import atomic

SECONDS_BETWEEN_SAVES = 300.0


class Snapshots:
    """Keeps `parts` (anything with a state dict), the random state and the curve in one file, or nowhere.

    The caller names the file after everything that the training depends on, so a state that exists is the right one.
    """

    def __init__(self, path: Path | None, **parts: Any) -> None:
        self.path, self.parts = path, parts
        self.saved_at = time.monotonic()

    def restore(self) -> list[dict[str, float]]:
        """The curve so far, whose last point has the step to go on from."""
        if self.path is None or not self.path.exists():
            return []
        state = torch.load(self.path, map_location="cpu", weights_only=True)
        for name, part in self.parts.items():
            part.load_state_dict(state[name])
        torch.set_rng_state(state["random"])
        torch.cuda.set_rng_state_all(state["cuda_random"][: torch.cuda.device_count()])
        return state["curve"]

    def save_if_due(self, curve: list[dict[str, float]]) -> None:
        if self.path is None or time.monotonic() - self.saved_at < SECONDS_BETWEEN_SAVES:
            return
        state = {name: part.state_dict() for name, part in self.parts.items()}
        state |= {"random": torch.get_rng_state(), "cuda_random": torch.cuda.get_rng_state_all(), "curve": curve}
        with atomic(self.path) as temporary, temporary.open("wb") as file:
            torch.save(state, file)
        self.saved_at = time.monotonic()
