"""Timing the real trainer with `hohonet.inference.timing`, for the benchmark, the nightly and the doctor."""

import functools
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp

import torch

from hohonet.data.cache import EVERY_SPLIT, Cache
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.inference.timing import WARM_UP_TURNS, Clock, Timer, take_turns
from hohonet.models.network import Architecture
from hohonet.training.recipe import Recipe
from hohonet.training.resume import POINTS
from hohonet.training.trainer import train

TRAINING_STEP = "training step"
# Whose synthetic homes have a task's labels, and the panoramas in a home that give one sample.
HOMES_OF_TASK = {"depth": ("stanford2d3d", 1), "layout": ("zind", 4), "two_view": ("zind", 4)}


def time_training(
    config: Architecture,
    recipe: Recipe,
    cache: Cache,
    rounds: int,
    device: torch.device,
    others: Mapping[str, Timer],
    clock: Clock = time.perf_counter,
) -> list[dict[str, float]]:
    """As `take_turns`, where each round is one `TRAINING_STEP` of a real training, and then the `others`.

    A step includes reading and augmenting its batch. The trainer reports every step only of a training that is no
    longer than its curve, so `rounds` are cut to that.
    """
    turns: list[dict[str, float]] = []
    started = clock()

    def end_step(_point: object) -> None:
        nonlocal started
        turns.append({TRAINING_STEP: clock() - started} | take_turns(others, 1, warm_up=0)[0])
        started = clock()

    brief = recipe.model_copy(update={"steps": min(WARM_UP_TURNS + rounds, POINTS), "pretrained": False})
    train(config, brief, cache, [EVERY_SPLIT], device=str(device), on_point=end_step)
    return turns[WARM_UP_TURNS:]


def stand_in(config: Architecture, batch: int, scratch: Path) -> Cache:
    """A cache with enough samples for a batch: small homes, enlarged. What they show does not change their cost."""
    dataset, panoramas = HOMES_OF_TASK.get(config.tasks[0], HOMES_OF_TASK["depth"])
    return synthetic_cache(dataset, Homes(homes=max(batch, 2), panoramas=panoramas, height=32), config.height, scratch)


@functools.cache
def synthetic_cache(dataset: str, homes: Homes, height: int, scratch: Path) -> Cache:
    """Homes in a dataset's format, generated and prepared once in a new folder under `scratch`."""
    folder = Path(mkdtemp(dir=scratch))
    generate(dataset, folder / "raw", homes, workers=1)
    return prepare(dataset, Source(folder / "raw"), folder / "cache", [height], workers=1)
