"""`hohonet doctor`: what a profile still needs, and the disk, memory and time that it will take."""

import math
import multiprocessing
import resource
import shlex
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

import torch

from hohonet.architectures.hohonet.network import HoHoNetConfig
from hohonet.data.cache import Cache
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.devices import autocast, pick_device, pick_dtype, to_device
from hohonet.errors import HohonetError
from hohonet.inference.timing import describe_device
from hohonet.models.network import Architecture, parse_architecture
from hohonet.tasks.objective import make_objective
from hohonet.training import memory
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from hohonet_pipeline.config.schema import Dataset, Experiment
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.sources.origin import download_size, missing
from hohonet_pipeline.sources.state import fingerprint
from hohonet_pipeline.stages.own_data import is_cache
from hohonet_pipeline.stages.plan import Member

# Colour, float32 depth and one byte of class, for the formats that have them.
BYTES_PER_PIXEL = {"matterport3d": 7, "stanford2d3d": 8, "matterport_layout": 3, "zind": 3}
BYTES_PER_CHECKPOINT = 150e6
TRAINING_SHARE = 0.8
# ZInD has up to 230,000 pairs, and PSMNet sees two panoramas and three floor views of each.
PAIRS_PER_PANORAMA, TWO_VIEW_COST = 3.4, 3

# The first two choose kernels and make the optimiser's state, so they are not timed.
STEPS, UNTIMED = 5, 2
FORMAT_OF_TASK = {"depth": "stanford2d3d", "semantic": "stanford2d3d", "layout": "zind", "two_view": "zind"}


@dataclass(frozen=True)
class Finding:
    text: str
    is_problem: bool = False


def diagnose(study: Study, estimate_time: bool = True) -> Iterator[Finding]:
    Planner(study).plans()
    yield Finding(f"params.yaml is valid; the profile is {study.name}")
    for program in ("git", "dvc", "hohonet"):
        if not shutil.which(program):
            yield Finding(
                f"`{program}` is not on PATH; activate the environment with `source .venv/bin/activate`", True
            )
    trained_on = {experiment.data for experiment in study.experiments.values()}
    needed = 0.0
    for key, dataset in study.datasets.items():
        source = dataset.source or dataset.format
        if dataset.origin == "none":
            continue
        if dataset.origin == "synthetic":
            yield Finding(f"{key}: about {_panoramas(dataset):,} synthetic panoramas, made on the spot")
        elif key not in trained_on and not fingerprint(Path(), source):
            yield Finding(f"{key}: optional, and not set (`hohonet source {shlex.quote(source)} PATH`)")
            continue
        else:
            steps = missing(Path(), source)
            yield from [Finding(f"{key}: {step}", True) for step in steps] or [Finding(f"{key}: set")]
            needed += download_size(Path(), source)
        if not (Places(study.name).cache(key) / "cache.json").exists():
            pixels = _panoramas(dataset) * sum(2 * height**2 for height in dataset.heights)
            needed += pixels * BYTES_PER_PIXEL.get(dataset.format, 8)

    experiments = list(to_train(study).values())
    trainings = study.parameters.seeds * sum(len(experiment.folds) or 1 for experiment in experiments)
    needed, free = needed + trainings * BYTES_PER_CHECKPOINT, shutil.disk_usage(".").free
    yield Finding(
        f"disk: up to about {needed / 1e9:,.0f} GB more with whole datasets; {free / 1e9:,.0f} GB are free",
        needed > free,
    )
    if experiments and estimate_time:
        yield Finding(f"time: {trainings} trainings, {_time(study, experiments)}")


def to_train(study: Study) -> dict[str, Experiment]:
    return {
        key: experiment
        for key, experiment in study.experiments.items()
        if not (experiment.weights or experiment.predictions or experiment.model.get("name") == "blind")
        if study.parameters.train and key in (study.profile.only or [key])
    }


def expected_samples(study: Study, experiment: Experiment, fold: str = "") -> int:
    """In one epoch, with the whole dataset."""
    dataset, (split,) = study.datasets[experiment.data], Member(fold=fold).splits(("train",))
    published = experiment.counts.get(split) if dataset.origin == "real" else None
    panoramas = published or TRAINING_SHARE * _panoramas(dataset)
    return round(panoramas * (PAIRS_PER_PANORAMA if experiment.task == "two_view" else 1))


def duration(seconds: float) -> str:
    if seconds > 1000 * 3600:
        return f"{seconds / 86400:,.0f} days"
    return f"{seconds / 3600:,.1f} hours" if seconds > 3600 else f"{seconds / 60:.1f} minutes"


def _panoramas(dataset: Dataset) -> int:
    if dataset.origin == "synthetic":
        homes = Homes.parse(dataset.homes or {}, "homes")
        return homes.homes * homes.panoramas
    return dataset.panoramas or 0


def _time(study: Study, experiments: list[Experiment]) -> str:
    """One step of the profile's usual network is timed here, and every training is scaled from it by its pixels."""
    config, device = HoHoNetConfig.parse(study.settings("hohonet")["model"], "templates.hohonet.model"), pick_device()
    batch = 4 if device.type == "cuda" or config.height < 256 else 1
    model, x = config.build(), torch.rand(batch, 3, config.height, 2 * config.height, device=device)
    to_device(model, device)
    fastest = math.inf
    for _ in range(3):
        start = time.perf_counter()
        with autocast(device, pick_dtype("auto", device)):
            loss = model(x)["depth"].mean()
        loss.backward()
        loss.item()
        fastest = min(fastest, time.perf_counter() - start)

    pixels = 0.0
    for experiment in experiments:
        recipe, height = experiment.recipe, parse_architecture(experiment.network).height
        samples = recipe.steps * recipe.batch if recipe.steps else recipe.epochs * expected_samples(study, experiment)
        samples *= TWO_VIEW_COST if experiment.task == "two_view" else 1
        pixels += samples * height**2 * (len(experiment.folds) or 1) * study.parameters.seeds
    amount = duration(fastest * pixels / (batch * config.height**2))
    return f"roughly {amount} on {describe_device(device)}, scaled from one timed step; --measure times every network"


@dataclass(frozen=True)
class Pace:
    seconds_per_step: float
    peak_bytes: int


def measure(study: Study) -> Iterator[Finding]:
    """A line for each experiment as it is measured, then one for each table."""
    paces: dict[object, Pace | str] = {}
    tables: dict[str, list[tuple[float, int] | None]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for key, experiment in to_train(study).items():
            config, recipe = parse_architecture(experiment.network), experiment.recipe
            folder = Places(study.name).cache(experiment.data)
            cache = Cache(folder) if is_cache(folder) and max(Cache(folder).heights) >= config.height else None
            alike = (config, recipe.batch, recipe.precision, recipe.optimiser, recipe.average)
            if alike not in paces:
                paces[alike] = _apart(config, recipe, cache or _stand_in(config, recipe.batch, Path(scratch)))
            if isinstance(pace := paces[alike], str):
                tables[experiment.table].append(None)
                yield Finding(f"{key}: {pace}", True)
                continue
            steps = study.parameters.seeds * sum(_steps(study, experiment, config, cache))
            tables[experiment.table].append((steps * pace.seconds_per_step, pace.peak_bytes))
            yield Finding(f"{key}: {pace.peak_bytes / 1e9:.1f} GB, {steps:,} steps of {pace.seconds_per_step:.2f} s")
    for table, costs in tables.items():
        yield Finding(f"table {table}: {_cost(costs)}")
    everything = [cost for costs in tables.values() for cost in costs]
    yield Finding(f"all tables: {_cost(everything)} on {describe_device(pick_device())}; data and scoring add to it")


def _cost(costs: Sequence[tuple[float, int] | None]) -> str:
    known = [cost for cost in costs if cost]
    seconds, peak = sum(cost[0] for cost in known), max((cost[1] for cost in known), default=0)
    failed = f", without {len(costs) - len(known)} that failed" if None in costs else ""
    return f"{duration(seconds)} of training, at most {peak / 1e9:.1f} GB{failed}"


def _steps(study: Study, experiment: Experiment, config: Architecture, cache: Cache | None) -> Iterator[int]:
    """For each fold."""
    recipe = experiment.recipe
    for fold in experiment.folds or [""]:
        samples = expected_samples(study, experiment, fold)
        if cache:
            splits = Member(fold=fold).splits(experiment.train_on)
            samples = len(make_objective(config, recipe.augment).items(cache, splits))
        yield recipe.total_steps(max(1, samples // recipe.batch))


def _stand_in(config: Architecture, batch: int, scratch: Path) -> Cache:
    """Enough samples for a batch: small synthetic homes, enlarged. What a picture shows does not change its cost."""
    dataset, count = FORMAT_OF_TASK[config.tasks[0]], max(batch, 2)
    homes, out = scratch / f"{dataset}-{count}", scratch / f"{dataset}-{count}-{config.height}"
    if not homes.exists():
        generate(dataset, homes, Homes(homes=count, panoramas=4 if dataset == "zind" else 1, height=32), workers=1)
    return Cache(out) if is_cache(out) else prepare(dataset, Source(homes), out, [config.height], workers=1)


def _apart(config: Architecture, recipe: Recipe, cache: Cache) -> Pace | str:
    """The pace, or why there is none. In a process of its own, the peak is its own, and so is running out of memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "torch._dynamo"])  # every optimiser imports the second
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(_pace, config, recipe, cache.folder).result()
        except HohonetError as error:
            return str(error)
        except BrokenProcessPool:
            return f"the system ended it, most likely for want of memory. {memory.advice()}"


def _pace(config: Architecture, recipe: Recipe, folder: Path) -> Pace:
    times: list[float] = []
    brief = recipe.model_copy(update={"steps": STEPS, "pretrained": False})
    train(config, brief, Cache(folder), ["all"], on_point=lambda _: times.append(time.perf_counter()))
    if pick_device().type == "cuda":
        peak = torch.cuda.max_memory_allocated()
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Pace(median(later - earlier for earlier, later in pairwise(times[UNTIMED - 1 :])), peak)
