"""`hohonet doctor`: what a profile still needs, and the disk, memory and time that it will take."""

import multiprocessing
import resource
import shlex
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch

from hohonet.data.cache import Cache
from hohonet.data.synthetic.generate import Homes
from hohonet.datasets import dataset_named
from hohonet.devices import pick_device
from hohonet.errors import HohonetError
from hohonet.inference.timing import describe_device, medians
from hohonet.models.network import Architecture, parse_architecture
from hohonet.tasks.objective import make_objective
from hohonet.training import memory
from hohonet.training.recipe import Recipe
from hohonet_pipeline.checks.timing import TRAINING_STEP, stand_in, time_training
from hohonet_pipeline.config.schema import Dataset, Experiment
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.sources.fetch import download_size, missing
from hohonet_pipeline.sources.state import fingerprint
from hohonet_pipeline.stages.own_data import is_cache
from hohonet_pipeline.stages.plan import Member

BYTES_PER_CHECKPOINT = 150e6
TRAINING_SHARE = 0.8
# A real dataset has this many pairs, and a two-view network sees two panoramas and three floor views of each.
PAIRS_PER_PANORAMA, TWO_VIEW_COST = 3.4, 3
SMALL_HEIGHT = 256  # below it, a training step needs little time and memory


class Finding(NamedTuple):
    """One line of the doctor's answer."""

    text: str
    is_problem: bool = False


def diagnose(study: Study, estimate_time: bool = True) -> Iterator[Finding]:
    """What the profile lacks, then its disk, then a rough time. Invalid settings raise a `HohonetError`."""
    Planner(study).plans()
    yield Finding(f"params.yaml is valid; the profile is {study.name}")
    for program in ("git", "dvc", "hohonet"):
        if not shutil.which(program):
            advice = "activate the environment with `source .venv/bin/activate`"
            yield Finding(f"`{program}` is not on PATH; {advice}", True)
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
            needed += pixels * dataset_named(dataset.format).bytes_per_pixel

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
    """The experiments that the profile trains by gradient steps."""
    return {
        key: experiment
        for key, experiment in study.experiments.items()
        if not (experiment.weights or experiment.predictions or parse_architecture(experiment.network).is_baseline)
        if study.parameters.train and key in (study.profile.only or [key])
    }


def expected_samples(study: Study, experiment: Experiment, fold: str = "") -> int:
    """The samples in one epoch, with the whole dataset."""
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
    """One step of the profile's most usual network is timed, and every training is scaled from it by its pixels."""
    configs, device = [parse_architecture(experiment.network) for experiment in experiments], pick_device()
    usual = max(configs, key=configs.count)
    batch, time_it = (4, _pace) if device.type == "cuda" or usual.height < SMALL_HEIGHT else (2, _pace_apart)
    with tempfile.TemporaryDirectory() as scratch:
        pace = time_it(usual, Recipe(batch=batch), stand_in(usual, batch, Path(scratch)).folder, 1)
    if isinstance(pace, str):
        return f"not estimated, since one step failed: {pace}"

    pixels = 0.0
    for experiment, config in zip(experiments, configs, strict=True):
        recipe = experiment.recipe
        samples = recipe.steps * recipe.batch if recipe.steps else recipe.epochs * expected_samples(study, experiment)
        pixels += samples * _pixels(config) * (len(experiment.folds) or 1) * study.parameters.seeds
    amount = duration(pace.seconds_per_step * pixels / (batch * _pixels(usual)))
    return f"roughly {amount} on {describe_device(device)}, scaled from one timed step; --measure times every network"


def _pixels(config: Architecture) -> int:
    return config.height**2 * (TWO_VIEW_COST if "two_view" in config.tasks else 1)


class Pace(NamedTuple):
    seconds_per_step: float
    peak_bytes: int


def measure(study: Study) -> Iterator[Finding]:
    """Train each network for a few steps. Yields each experiment's memory and time, and then each table's."""
    paces: dict[object, Pace | str] = {}
    tables: dict[str, list[tuple[float, int] | None]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for key, experiment in to_train(study).items():
            config, recipe = parse_architecture(experiment.network), experiment.recipe
            folder = Places(study.name).cache(experiment.data)
            cache = Cache(folder) if is_cache(folder) and max(Cache(folder).heights) >= config.height else None
            alike = (repr(config), recipe.batch, recipe.precision, recipe.optimiser, recipe.average)
            if alike not in paces:
                samples = cache or stand_in(config, recipe.batch, Path(scratch))
                paces[alike] = _pace_apart(config, recipe, samples.folder, rounds=3)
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
    """The steps of each fold's training."""
    recipe = experiment.recipe
    for fold in experiment.folds or [""]:
        samples = expected_samples(study, experiment, fold)
        if cache:
            splits = Member(fold=fold).splits(experiment.train_on)
            samples = len(make_objective(config, recipe.augment).items(cache, splits))
        yield recipe.total_steps(max(1, samples // recipe.batch))


def _pace_apart(config: Architecture, recipe: Recipe, cache: Path, rounds: int) -> Pace | str:
    """The pace, or why there is none. In a process of its own, the peak is its own, and so is running out of memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "torch._dynamo"])  # every optimiser imports the second
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(_pace, config, recipe, cache, rounds).result()
        except HohonetError as error:
            return str(error)
        except BrokenProcessPool:
            return f"the system ended it, most likely for want of memory. {memory.advice()}"


def _pace(config: Architecture, recipe: Recipe, cache: Path, rounds: int) -> Pace:
    seconds = medians(time_training(config, recipe, Cache(cache), rounds, pick_device(), {}))[TRAINING_STEP]
    if pick_device().type == "cuda":
        peak = torch.cuda.max_memory_allocated()
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Pace(seconds, peak)
