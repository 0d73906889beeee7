"""Time, in yardsticks: our work takes turns with the same work by torchvision's ResNet-18."""

import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torchvision.models import resnet18

from hohonet.data.cache import Cache
from hohonet.devices import pick_dtype
from hohonet.inference.engines.loading import build_engine, name_precision
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Network
from hohonet.training import resume
from hohonet.training.trainer import train
from hohonet_pipeline.checks.nightly.measures import CPU
from hohonet_pipeline.checks.nightly.subjects import Subject

WARM_UP_TURNS = 2
SCHEDULER = Path("/proc/thread-self/schedstat")


def cpu_model() -> str:
    """With its instructions, since a virtual machine may hide the model's number."""
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    half = ["bf16"] if pick_dtype("auto", CPU) == torch.bfloat16 else []
    return ", ".join([name, torch.backends.cpu.get_cpu_capability(), *half])


def own_time() -> float:
    """Seconds, less those in which this thread queued for a core. Unlike CPU time, it counts sleep and reading."""
    queued = int(SCHEDULER.read_text().split()[1]) / 1e9 if SCHEDULER.exists() else 0.0
    return time.perf_counter() - queued


class Turns:
    """Each `end_turn` compares our time since the last one with one run of the yardstick, under the same load."""

    def __init__(self, yardstick: Callable[[], object]) -> None:
        self.yardstick, self.started = yardstick, own_time()
        self.ratios: list[float] = []

    def end_turn(self, _result: object) -> None:
        ended = own_time()
        self.yardstick()
        ours, self.started = ended - self.started, own_time()
        self.ratios.append(ours / (self.started - ended))

    @property
    def ratio(self) -> float:
        return median(self.ratios[WARM_UP_TURNS:])


class Yardstick:
    """It uses nothing of ours, so no change of ours can slow it too."""

    def __init__(self, height: int) -> None:
        self.height, self.model = height, resnet18()
        self.model.to(memory_format=torch.channels_last)
        self.optimiser = torch.optim.Adam(self.model.parameters(), fused=True)

    def forward(self, dtype: torch.dtype, batch: int = 1) -> torch.Tensor:
        with torch.autocast("cpu", enabled=dtype != torch.float32):
            return self.model(torch.rand(batch, self.height, 2 * self.height, 3).permute(0, 3, 1, 2))

    def step(self, dtype: torch.dtype, batch: int) -> None:
        self.forward(dtype, batch).float().square().mean().backward()
        self.optimiser.step()
        self.optimiser.zero_grad()


def time_ratios(subject: Subject, cache: Cache, rounds: int) -> dict[str, float]:
    config, dtype = subject.config, pick_dtype("auto", CPU)
    # In a training this short, the trainer reports after every step.
    turns = min(WARM_UP_TURNS + rounds, resume.POINTS)
    recipe = subject.recipe.model_copy(update={"steps": turns, "precision": "auto"})
    with _one_thread():
        yardstick = Yardstick(config.height)
        steps = Turns(partial(yardstick.step, dtype, recipe.batch))
        model, _ = train(config, recipe, cache, subject.train_on, device=CPU.type, on_point=steps.end_turn)
        ratios = {"training step": steps.ratio}

        yardstick.model.eval()
        for name, (run, its_dtype) in _passes(model, dtype).items():
            passes = Turns(partial(yardstick.forward, its_dtype))
            with torch.inference_mode():
                for _ in range(turns):
                    passes.end_turn(run())
            ratios[name] = passes.ratio
    return ratios


def _passes(model: Network, dtype: torch.dtype) -> dict[str, tuple[Callable[[], object], torch.dtype]]:
    """The ways to run a network on one picture, each with the precision that it computes in."""
    size = (model.config.height, 2 * model.config.height)
    x = torch.rand(1, model.config.input_channels, *size).contiguous(memory_format=torch.channels_last)
    passes: dict[str, tuple[Callable[[], object], torch.dtype]] = {
        "forward pass": (partial(model, x), torch.float32),
        "tuned forward pass": (partial(Tuned(model, CPU, dtype), x), dtype),
    }
    if model.config.is_compilable:
        engine = build_engine(model, CPU, name_precision("auto", CPU))
        passes["prediction engine"] = partial(engine, [np.zeros((*size, 3), np.uint8)], [np.ones(size)]), dtype
    return passes


@contextmanager
def _one_thread() -> Iterator[None]:
    """Several threads would wait for whichever of them lost its core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
