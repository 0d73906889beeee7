"""Measuring a new baseline."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import load_checkpoint, save_checkpoint
from hohonet_pipeline.checks.nightly import measures
from hohonet_pipeline.checks.nightly.checks import MIN_TIMING_ROUNDS, derived_seeds, speed_ranges
from hohonet_pipeline.checks.nightly.findings import TRIES
from hohonet_pipeline.checks.nightly.records import TIMED_NAME, Baseline, Fixtures, Folder
from hohonet_pipeline.checks.nightly.speed import cpu_model, time_ratios
from hohonet_pipeline.checks.nightly.subjects import Setup, Subject
from hohonet_pipeline.tracking.publishing import current_commit

SEEDS = 8

Step = Callable[[str, Callable[[], Any]], Any]  # does a named piece of work, and returns its result
Speeds = dict[str, dict[str, float]]


def accept(setup: Setup, folder: Folder, seed: int, step: Step) -> Baseline:
    """The old baseline stands until the new one is whole."""
    fixtures, seeds = Fixtures(folder.work / "accepted"), derived_seeds(seed, SEEDS, for_baseline=True)
    caches = {key: step(f"data {key}", partial(data.make, fixtures.cache(key))) for key, data in setup.datasets.items()}
    checkpoints, trainings, speeds = {}, {}, {}
    for key, subject in setup.experiments.items():
        cache = caches[subject.data]
        trainings[key] = step(f"training {key}", partial(_train, key, subject, cache, seeds, fixtures))
        checkpoints[key] = step(f"checkpoint {key}", partial(_fix, key, subject, cache, fixtures))
        if setup.timing_rounds >= MIN_TIMING_ROUNDS:
            speeds[key] = step(f"speed {key}", partial(_time, subject, cache, setup.timing_rounds))

    by_cpu = {}
    with suppress(FileNotFoundError, HohonetError):  # accepting is also the way out of a damaged baseline
        by_cpu = still_valid(Baseline.read(folder.baseline), setup, speeds)
    baseline = Baseline(
        time=datetime.now(UTC),
        commit=current_commit(),
        setup=setup,
        checkpoints=checkpoints,
        trainings=trainings,
        speeds=by_cpu | {cpu_model(): speeds} if speeds else {},
    )
    _replace(folder, baseline, fixtures)
    return baseline


def still_valid(old: Baseline, setup: Setup, speeds: Speeds) -> dict[str, Speeds]:
    """Other CPU models' speeds are kept, unless the work has changed or this CPU shows that its speed has."""
    changed = setup.changes_since(old.setup) or any(
        allowed.judge(speeds[key].get(work, np.nan)) != "passed"
        for key, ratios in old.speeds.get(cpu_model(), {}).items()
        for work, allowed in speed_ranges(ratios).items()
    )
    return {} if changed else old.speeds


def _train(key: str, subject: Subject, cache: Cache, seeds: list[int], fixtures: Fixtures) -> dict[str, list[float]]:
    """The last seed's network becomes the fixed checkpoint."""
    results = []
    for seed in seeds:
        model, values = measures.fresh_training(subject, cache, seed)
        results.append(values)
    save_checkpoint(model, fixtures.checkpoint(key))
    return _by_metric(results)


def _fix(key: str, subject: Subject, cache: Cache, fixtures: Fixtures) -> dict[str, float]:
    batch = measures.augmented_batch(subject, cache)
    np.savez_compressed(fixtures.batch(key), allow_pickle=False, **batch)
    return measures.checkpoint_scores(subject, load_checkpoint(fixtures.checkpoint(key)), cache, batch)


def _time(subject: Subject, cache: Cache, rounds: int) -> dict[str, float]:
    tries = _by_metric([time_ratios(subject, cache, rounds) for _ in range(TRIES)])
    return {work: median(ratios) for work, ratios in tries.items()}


def _by_metric(results: list[dict[str, float]]) -> dict[str, list[float]]:
    return {metric: [result[metric] for result in results] for metric in results[0]}


def _replace(folder: Folder, baseline: Baseline, measured: Fixtures) -> None:
    home = folder.fixtures(baseline).root
    home.parent.mkdir(exist_ok=True)
    measured.root.rename(home)
    baseline.write(folder.baseline)
    for earlier in home.parent.glob(TIMED_NAME):  # not a copy that the user put beside them
        if earlier.is_dir() and earlier != home:
            shutil.rmtree(earlier)
