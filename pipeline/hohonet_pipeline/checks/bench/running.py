"""What a benchmark times, and its targets. The ways of doing one work take turns with each other and the yardstick.

Training retunes the memory allocator, which would also speed the baseline and the yardstick. So the models are timed
first, and after them those two run in a process of their own.
"""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import version
from itertools import count, product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt

from hohonet import plugins
from hohonet.data.augment import Augmentation, unit_image
from hohonet.data.cache import EVERY_SPLIT, Cache
from hohonet.data.synthetic.generate import Homes
from hohonet.devices import DTYPES, cudnn_kernels, keep_freed_memory, pick_device
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import estimate_alignment
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.engines.calibration import Calibration
from hohonet.inference.engines.engine import Pictures
from hohonet.inference.engines.loading import build_engine, name_precision
from hohonet.inference.engines.torch_engine import CudaEngine
from hohonet.inference.timing import YARDSTICK, Call, Timer, describe_device, medians, take_turns, timed, yardstick
from hohonet.inference.tuning import Tuned
from hohonet.models.network import ARCHITECTURES, Architecture, Network, parse_architecture
from hohonet.progress import track
from hohonet.settings import Settings, unknown
from hohonet.tasks import TASKS
from hohonet.tasks.layout.metrics import score_layout
from hohonet.tasks.objective import make_objective
from hohonet.training.batches import Batches
from hohonet.training.recipe import Recipe
from hohonet_pipeline.checks.bench.results import BASELINE, ClockName, Part, Results, Row
from hohonet_pipeline.checks.timing import HOMES_OF_TASK, TRAINING_STEP, stand_in, synthetic_cache, time_training

# The authors' released code was timed beside the yardstick, which then took this many seconds.
YARDSTICK_THEN = 0.75
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
PAPER_HEIGHT = 512
BATCHES, TRAINING_BATCH, PANORAMAS = (1, 4), 2, 4
# Most rounds go to what has a target and is quick.
ROUNDS = {"targets": 5, "others": 2, "training": 3, "data": 7}

Runner = Callable[[Pictures, Pictures | None], object]


@dataclass(frozen=True)
class Work:
    """`targets` are speed-ups over the authors on a CPU, by precision; `gpu_target` is over the baseline."""

    title: str
    settings: dict[str, Any] = field(default_factory=dict)
    authors_yardsticks: float | None = None
    targets: dict[str, float] = field(default_factory=dict)
    gpu_target: float | None = None


DEPTH = {"name": "hohonet", "tasks": ["depth"]}
LAYOUT = DEPTH | {"tasks": ["layout"], "backbone": "resnet34"}
SEMANTIC = DEPTH | {"tasks": ["semantic"]}
# The networks of the paper whose authors' code is the reference. Every other method is discovered.
PAPERS_MODELS = {
    "depth": Work("HoHoNet depth", DEPTH, 1.71, {"auto": 3.5, "fp32": 1.8, "int8": 6.5}, 4),
    "layout": Work("HoHoNet layout", LAYOUT, 0.53 / YARDSTICK_THEN, {"auto": 2.5}, 4),
    "semantic": Work("HoHoNet semantics", SEMANTIC | {"backbone": "resnet101", "height": 1024}),
    "semantic-simple": Work(
        "HoHoNet semantics", SEMANTIC | {"backbone": "simple", "input": "rgbd", "height": 256, "channels": 256}
    ),
}
TRAINING = Work("Training step, HoHoNet depth", DEPTH, 9 / YARDSTICK_THEN, {"auto": 2}, 2.5)
LAYOUT_SAMPLE = Work("An augmented layout sample", {}, 0.083 / YARDSTICK_THEN, {"auto": 10})
DEPTH_SAMPLE = Work("A depth sample with tilt", {}, 0.436 / YARDSTICK_THEN, {"auto": 10})
ALIGNMENT = Work("Vanishing-point alignment", {}, 5.0, {"auto": 25})
LAYOUT_SCORE = Work("Scoring one layout", {}, 0.064 / YARDSTICK_THEN, {"auto": 10})


def models(names: Sequence[str] = ()) -> dict[str, Work]:
    """By the name that `--model` takes. With no `names`: the paper's networks, and every other method or plugin."""
    known = [*PAPERS_MODELS, *(name for name in plugins.names(ARCHITECTURES) if name != DEPTH["name"])]
    found = {}
    for name in names or known:
        if name not in known:
            raise HohonetError(unknown("model", name, known))
        with suppress(*() if names else [HohonetError]):
            found[name] = PAPERS_MODELS.get(name) or _at_defaults(name)
    return found


def _at_defaults(name: str) -> Work:
    """A method with its default settings. Where it has no default task, it gets the first that it takes."""
    settings: dict[str, Any] = {"name": name}
    for tasks in ({}, *({"tasks": [task]} for task in plugins.names(TASKS, packages=True))):
        with suppress(HohonetError):
            settings["tasks"] = parse_architecture(settings | tasks).tasks
            break
    if (config := parse_architecture(settings, name)).is_baseline:
        raise HohonetError(f"{name} sees no picture, so it has no speed")
    return Work(config.title, settings)


def baseline_step(config: Architecture, device: torch.device) -> Call:
    """What the trainer is compared with: the paper-form depth model in eager float32, with plain Adam."""
    model, objective = config.build().train().to(device), make_objective(config, Augmentation())
    x = torch.rand(TRAINING_BATCH, 3, config.height, 2 * config.height, device=device)
    batch, optimiser = {"input": x, "depth": 5 * x[:, :1]}, torch.optim.Adam(model.parameters(), 1e-4)

    def step() -> None:
        with cudnn_kernels(device, search=True):
            torch.stack(list(objective.losses(model(x), batch).values())).sum().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def data_operations(folder: Path, size: int, height: int, device: torch.device) -> list[tuple[Work, Call]]:
    """Each call does its work for `size` panoramas of a synthetic home, which is made in `folder`."""
    keep_freed_memory()  # as a training does
    home = Homes(homes=1, panoramas=size, height=height)
    depth, layout = (synthetic_cache(HOMES_OF_TASK[task][0], home, height, folder) for task in ("depth", "layout"))

    def samples(cache: Cache, model: dict[str, Any], augmentation: Augmentation) -> Call:
        """From the file to the network's input and targets, a batch at a time, as the trainer reads them."""
        objective = make_objective(parse_architecture(model | {"height": height}), augmentation)
        batches, steps = Batches(objective, cache, [EVERY_SPLIT], size, seed=0), count()
        assert batches.size == size
        return lambda: objective.augment({name: value.to(device) for name, value in batches[next(steps)].items()})

    tilt = orientation(0.3, 0.2, -0.1)
    images = [rotate_panorama(depth.read(number % len(depth)).image, tilt) for number in range(size)]
    rooms = [layout.read(position).layout for position in layout.select([EVERY_SPLIT], having=["layout"])]
    truths = ([room for room in rooms if room] * size)[:size]
    guesses = [replace(truth, floor=1.05 * truth.floor + 0.02) for truth in truths]
    return [
        (LAYOUT_SAMPLE, samples(layout, LAYOUT, Augmentation(roll="quarter", flip=True, gamma=2, stretch=2))),
        (DEPTH_SAMPLE, samples(depth, DEPTH, Augmentation(roll="any", flip=True, gamma=1.2, tilt=30))),
        (ALIGNMENT, lambda: list(map(estimate_alignment, images))),
        (LAYOUT_SCORE, lambda: list(map(score_layout, guesses, truths))),
    ]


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
