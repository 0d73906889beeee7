"""Training steps and data operations.

Ours run in a process of their own, since training retunes the memory allocator, which would also speed the baseline
and the yardstick.
"""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from hohonet.data.augment import Augmentation
from hohonet.devices import autocast, cudnn_kernels, pick_dtype, to_device
from hohonet.inference.engines.loading import name_precision
from hohonet.inference.timing import timed
from hohonet.models.network import Architecture, parse_architecture
from hohonet.tasks.objective import make_objective
from hohonet_pipeline.checks.bench import operations
from hohonet_pipeline.checks.bench.arena import CLOCKS, PAPER_HEIGHT, Arena, Contender, Timer
from hohonet_pipeline.checks.bench.catalogue import DATA, TRAINING, TRAINING_BATCH
from hohonet_pipeline.checks.bench.results import BASELINE, Clock, Row

Maker = Callable[..., Callable[[], object]]


def time_training(arena: Arena, rounds: int) -> list[Row]:
    config = parse_architecture(TRAINING.settings | {"height": arena.height or PAPER_HEIGHT})
    work = replace(TRAINING, title=f"{TRAINING.title} ({config.describe()})")
    way = f"tuned torch, {name_precision('auto', arena.device)} (default)"
    with _worker(arena) as timer:
        contenders = [
            Contender(work, BASELINE, arena.timer(training_step(config, arena.device, False)), TRAINING_BATCH),
            Contender(work, way, timer(training_step, config, arena.device, True), TRAINING_BATCH, 1, ("auto",)),
        ]
        return arena.race("training", contenders, rounds)


def time_data(arena: Arena, rounds: int) -> list[Row]:
    with TemporaryDirectory() as scratch, _worker(arena) as timer:
        folder, count = operations.make_cache(Path(scratch), arena.height or PAPER_HEIGHT), operations.PANORAMAS
        contenders = [
            Contender(work, "ours", timer(getattr(operations, name), folder, arena.device), 1, count, ("auto",))
            for name, work in DATA.items()
        ]
        return arena.race("data", contenders, rounds)


def training_step(config: Architecture, device: torch.device, tuned: bool) -> Callable[[], None]:
    """Forward, loss, backward and Adam: as the trainer takes them, or on the paper-form model in eager float32."""
    model, objective = config.build().train().to(device), make_objective(config, Augmentation())
    x = torch.rand(TRAINING_BATCH, 3, config.height, 2 * config.height, device=device)
    batch = {"input": x.contiguous(memory_format=torch.channels_last) if tuned else x, "depth": 5 * x[:, :1]}
    if tuned:
        to_device(model, device)
    dtype = pick_dtype("auto" if tuned else "fp32", device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-4, fused=tuned)

    def step() -> None:
        with cudnn_kernels(device, search=True, tf32=tuned):
            with autocast(device, dtype):
                outputs = objective.forward(model, batch)
            torch.stack(list(objective.losses(outputs, batch).values())).sum().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


@contextmanager
def _worker(arena: Arena) -> Iterator[Callable[..., Timer]]:
    """Gives `timer(make, *arguments)`, which times there the call that `make(*arguments)` returns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda *recipe: lambda: pool.submit(_time_here, arena.device, arena.clock, *recipe).result()


def _time_here(device: torch.device, clock: Clock, make: Maker, *arguments: Any) -> float:
    return timed(_made_once(make, *arguments), device, CLOCKS[clock])


@cache
def _made_once(make: Maker, *arguments: Any) -> Callable[[], object]:
    return make(*arguments)
