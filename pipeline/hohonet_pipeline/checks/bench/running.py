"""One benchmark: which contenders run, and for how many rounds."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import product
from statistics import median
from typing import Literal

from pydantic import Field, PositiveInt

from hohonet.devices import pick_device
from hohonet.errors import HohonetError
from hohonet.inference.engines.loading import name_precision
from hohonet.inference.timing import describe_device
from hohonet.progress import track
from hohonet.settings import Settings, unknown
from hohonet_pipeline.checks.bench.arena import Arena
from hohonet_pipeline.checks.bench.catalogue import MODELS, Work
from hohonet_pipeline.checks.bench.models import time_model
from hohonet_pipeline.checks.bench.results import Clock, Part, Results, Row
from hohonet_pipeline.checks.bench.training import time_data, time_training

BATCHES = (1, 4)
# Most rounds go to what has a target and is quick.
ROUNDS = {"targets": 5, "others": 2, "training": 3, "data": 7}


class Bench(Settings):
    """Whatever is left empty takes its default. `full` gives every model the precisions and batches of the main two."""

    part: tuple[Part, ...] = ()
    model: tuple[str, ...] = ()
    precision: tuple[Literal["auto", "fp32", "bf16", "fp16", "int8"], ...] = ()
    batch: tuple[PositiveInt, ...] = ()
    full: bool = False
    rounds: PositiveInt | None = None
    height: int | None = Field(None, ge=64, le=4096, multiple_of=32)
    device: str = "auto"
    clock: Clock = "wall"

    def command(self) -> str:
        words = ["hohonet bench"]
        for name, value in self.model_dump(exclude_defaults=True).items():
            values = value if isinstance(value, tuple) else [value]
            words += [f"--{name}" if each is True else f"--{name} {each}" for each in values]
        return " ".join(words)


def run_bench(bench: Bench) -> Results:
    for name in bench.model:
        if name not in MODELS:
            raise HohonetError(unknown("model", name, MODELS))
    arena = Arena(pick_device(bench.device), bench.clock, bench.height)
    parts = bench.part or (("models",) if bench.model else ("models", "training", "data"))
    jobs: list[Callable[[], list[Row]]] = []
    if "models" in parts:
        for work in (MODELS[name] for name in bench.model or MODELS):
            rounds = bench.rounds or ROUNDS["targets" if work.targets else "others"]
            jobs.append(partial(time_model, arena, work, _plan(bench, work, arena), rounds))
    for part, job in {"training": time_training, "data": time_data}.items():
        if part in parts:
            jobs.append(partial(job, arena, bench.rounds or ROUNDS[part]))
    rows = [row for job in track(jobs, "Timing", len(jobs)) for row in job()]
    return Results(
        command=bench.command(),
        hardware=describe_device(arena.device),
        on_gpu=arena.device.type == "cuda",
        versions={name: version(name) for name in ("torch", "openvino")},
        clock=bench.clock,
        yardstick_seconds=median(arena.yardstick_seconds),
        rows=rows,
    )


def _plan(bench: Bench, work: Work, arena: Arena) -> list[tuple[str, int]]:
    every = ("fp32", name_precision("auto", arena.device), "int8") if work.targets or bench.full else ("auto",)
    batches = BATCHES if work.targets or bench.full else (1,)
    return list(product(bench.precision or every, bench.batch or batches))
