"""One benchmark: each way of doing a piece of work takes turns with the others and with the yardstick.

Training retunes the memory allocator, which would also speed the baseline and the yardstick. So the models are timed
first, and after them those two run in a process of their own.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt

from hohonet.data.augment import unit_image
from hohonet.devices import DTYPES, cudnn_kernels, pick_device
from hohonet.inference.engines.calibration import Calibration
from hohonet.inference.engines.engine import Pictures
from hohonet.inference.engines.loading import build_engine, name_precision
from hohonet.inference.engines.torch_engine import CudaEngine
from hohonet.inference.timing import YARDSTICK, Call, Timer, describe_device, medians, take_turns, timed, yardstick
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Architecture, Network, parse_architecture
from hohonet.progress import track
from hohonet.settings import Settings
from hohonet.training.recipe import Recipe
from hohonet_pipeline.checks.bench.results import BASELINE, ClockName, Part, Results, Row
from hohonet_pipeline.checks.bench.work import TRAINING, TRAINING_BATCH, Work, baseline_step, data_operations, models
from hohonet_pipeline.checks.timing import TRAINING_STEP, stand_in, time_training

Runner = Callable[[Pictures, Pictures | None], object]

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
PAPER_HEIGHT, PANORAMAS = 512, 4
BATCHES = (1, 4)
# Most rounds go to what has a target and is quick.
ROUNDS = {"targets": 5, "others": 2, "training": 3, "data": 7}


class Bench(Settings):
    """The options of `hohonet bench`. Whatever is left empty takes its default."""

    part: tuple[Part, ...] = ()
    model: tuple[str, ...] = ()
    precision: tuple[Literal["auto", "fp32", "bf16", "fp16", "int8"], ...] = ()
    batch: tuple[PositiveInt, ...] = ()
    full: bool = False
    rounds: PositiveInt | None = None
    height: int | None = Field(None, ge=64, le=4096, multiple_of=32)
    device: str = "auto"
    clock: ClockName = "wall"

    def command(self) -> str:
        words = ["hohonet bench"]
        for name, value in self.model_dump(exclude_defaults=True).items():
            values = value if isinstance(value, tuple) else [value]
            words += [f"--{name}" if each is True else f"--{name} {each}" for each in values]
        return " ".join(words)


def run_bench(bench: Bench) -> Results:
    """Time the parts and the models that `bench` names."""
    chosen, timing = models(bench.model), Timing(bench)
    parts = bench.part or (("models",) if bench.model else ("models", "training", "data"))
    jobs: list[Callable[[], list[Row]]] = [partial(timing.model, work) for work in chosen.values()]
    jobs = jobs * ("models" in parts) + [timing.training] * ("training" in parts) + [timing.data] * ("data" in parts)
    rows = [row for job in track(jobs, "Timing", len(jobs)) for row in job()]
    return Results(
        command=bench.command(),
        hardware=describe_device(timing.device),
        on_gpu=timing.device.type == "cuda",
        versions={name: version(name) for name in ("torch", "openvino")},
        clock=bench.clock,
        yardstick_seconds=median(timing.yardstick_seconds),
        rows=rows,
    )


@dataclass(frozen=True, eq=False)
class Way:
    """One way of doing a work, `count` times in each timing. `precisions` name the targets that it answers to."""

    work: Work
    title: str
    batch: int = 1
    count: int = 1
    precisions: tuple[str, ...] = ()


class Timing:
    """Times each part of a benchmark, and turns the seconds into rows."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.device, self.height = bench, pick_device(bench.device), bench.height or PAPER_HEIGHT
        self.yardstick_seconds: list[float] = []

    def model(self, work: Work) -> list[Row]:
        """Inference, from arrays to arrays. Weights do not change a network's speed, so fresh ones are timed."""
        bench, device, (work, config) = self.bench, self.device, self._sized(work)
        model, auto, in_full = config.build().eval(), name_precision("auto", device), work.targets or bench.full
        default = auto if config.is_compilable else "fp32"
        asked = bench.precision or (("fp32", auto, "int8") if in_full else ("auto",))
        batches = sorted(set(bench.batch or (BATCHES if in_full else (1,))))
        rng, size = np.random.default_rng(0), (batches[-1], config.height, 2 * config.height)
        images = list(rng.integers(256, size=(*size, 3), dtype=np.uint8))
        depths = list(4 * rng.random(size, np.float32)) if config.input == "rgbd" else None

        precisions = sorted({default if name == "auto" else name for name in asked})
        engines = {name: _tuned(model, device, name, images[:1], depths and depths[:1]) for name in precisions}
        plain = BASELINE, partial(_run_torch, model.to(device), device, torch.contiguous_format)
        calls: dict[Way, Call] = {}
        for batch, (name, engine) in product(batches, ({"": plain} | engines).items()):
            if engine:
                targets = (("auto", name) if name == default else (name,)) if batch == 1 else ()
                way = Way(work, engine[0] + " (default)" * (name == default), batch, batch, targets)
                calls[way] = partial(engine[1], images[:batch], depths and depths[:batch])
        beside = partial(_time_here, device, bench.clock, yardstick, self.height)
        return self._in_turns("models", calls, beside, ROUNDS["targets" if work.targets else "others"])

    def training(self) -> list[Row]:
        """A step of the real trainer, against the baseline's."""
        (work, config), device = self._sized(TRAINING), self.device
        with TemporaryDirectory() as scratch, self._apart() as timer:
            samples, rounds = stand_in(config, TRAINING_BATCH, Path(scratch)), self.bench.rounds or ROUNDS["training"]
            others = {YARDSTICK: timer(yardstick, self.height), BASELINE: timer(baseline_step, config, device)}
            recipe, clock = Recipe(batch=TRAINING_BATCH), CLOCKS[self.bench.clock]
            seconds = medians(time_training(config, recipe, samples, rounds, device, others, clock))
        ours = Way(work, f"the trainer, {name_precision('auto', device)} (default)", TRAINING_BATCH, 1, ("auto",))
        ways = {Way(work, BASELINE, TRAINING_BATCH): seconds[BASELINE], ours: seconds[TRAINING_STEP]}
        return self.rows("training", ways, seconds[YARDSTICK])

    def data(self) -> list[Row]:
        """Reading and augmenting samples, aligning a picture and scoring a layout."""
        with TemporaryDirectory() as scratch, self._apart() as timer:
            operations = data_operations(Path(scratch), PANORAMAS, self.height, self.device)
            calls = {Way(work, "ours", 1, PANORAMAS, ("auto",)): call for work, call in operations}
            return self._in_turns("data", calls, timer(yardstick, self.height), ROUNDS["data"])

    def rows(self, part: Part, seconds: Mapping[Way, float], yardstick_seconds: float) -> list[Row]:
        """A row for each way, from its median seconds. The authors were timed only on a CPU, at the papers' sizes."""
        self.yardstick_seconds.append(yardstick_seconds)
        on_cpu, resized, rows = self.device.type == "cpu", self.bench.height, []
        baselines = {way.batch: total / way.count for way, total in seconds.items() if way.title == BASELINE}
        for way, total in seconds.items():
            work, each, baseline = way.work, total / way.count, baselines.get(way.batch)
            authors = work.authors_yardsticks if on_cpu and not resized else None
            targets = work.targets if authors else {} if on_cpu or resized else {"auto": work.gpu_target}
            row = Row(
                part=part,
                work=work.title,
                way=way.title,
                batch=way.batch,
                seconds=each,
                yardsticks=each / yardstick_seconds,
                times_baseline=baseline and baseline / each,
                times_authors=authors and authors * yardstick_seconds / each,
                target=next((targets[name] for name in way.precisions if name in targets), None),
            )
            rows.append(row)
        return rows

    def _sized(self, work: Work) -> tuple[Work, Architecture]:
        config = parse_architecture(work.settings | ({"height": self.bench.height} if self.bench.height else {}))
        return replace(work, title=f"{work.title} ({config.describe()})"), config

    def _in_turns(self, part: Part, calls: Mapping[Way, Call], beside: Timer, rounds: int) -> list[Row]:
        timers: dict[Any, Timer] = {YARDSTICK: beside}
        timers |= {way: partial(timed, call, self.device, CLOCKS[self.bench.clock]) for way, call in calls.items()}
        seconds = medians(take_turns(timers, self.bench.rounds or rounds, warm_up=1))
        return self.rows(part, {way: seconds[way] for way in calls}, seconds[YARDSTICK])

    @contextmanager
    def _apart(self) -> Iterator[Callable[..., Timer]]:
        """Gives `timer(make, *arguments)`, which times in another process the call that `make(*arguments)` returns."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield lambda *work: lambda: pool.submit(_time_here, self.device, self.bench.clock, *work).result()


def _time_here(device: torch.device, clock: ClockName, make: Callable[..., Call], *arguments: Any) -> float:
    return timed(_made_once(make, *arguments), device, CLOCKS[clock])


@cache
def _made_once(make: Callable[..., Call], *arguments: Any) -> Call:
    return make(*arguments)


def _tuned(
    model: Network, device: torch.device, precision: str, images: Pictures, depths: Pictures | None
) -> tuple[str, Runner] | None:
    """What `load_engine` would choose; None where it would refuse."""
    if precision == "int8" and (device.type != "cpu" or not model.config.is_compilable):
        return None
    if "two_view" in model.config.tasks:
        tuned = Tuned(model, device, DTYPES[precision])
        return f"tuned torch, {precision}", partial(_run_torch, tuned, device, torch.channels_last)
    engine = build_engine(model, device, precision, Calibration.of(images, depths))
    if isinstance(engine, CudaEngine):
        # One call compiles it, so that it describes itself as it will be timed.
        engine.compile_after = 0
        engine(images, depths)
    return engine.describe(), engine


def _run_torch(
    model: Network, device: torch.device, order: torch.memory_format, images: Pictures, depths: Pictures | None
) -> object:
    """For two views, each picture is paired with itself."""
    x = unit_image(torch.from_numpy(np.stack(images)).to(device))
    x = x if depths is None else torch.cat([x, torch.from_numpy(np.stack(depths)).to(device)[:, None]], dim=1)
    x = x.contiguous(memory_format=order)
    inputs = (x, x, torch.ones(len(x), 3, device=device)) if "two_view" in model.config.tasks else (x,)
    with torch.inference_mode(), cudnn_kernels(device, search=True):
        return [value.cpu() for value in model(*inputs).values()]
