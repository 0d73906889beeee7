"""Measuring today's code, and holding it to a baseline or to a profile's stored scores.

Every check runs with the accepted settings, and on the accepted data, batch and checkpoint. So a change shows in the
check of the part that changed, and a new setting or a new synthetic home cannot hide a fault.
"""

import json
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
import torch

from hohonet.data.cache import PIXELS, Cache
from hohonet.devices import pick_dtype
from hohonet.errors import HohonetError
from hohonet.inference.engines.loading import build_engine, name_precision
from hohonet.inference.timing import YARDSTICK, forward_passes, medians, timed, unqueued_time, yardstick
from hohonet.models.checkpoints import load_checkpoint
from hohonet.tasks.objective import make_objective
from hohonet.tasks.summary import OVERALL, make_summary
from hohonet.training.batches import Batches
from hohonet_pipeline.checks.nightly import findings
from hohonet_pipeline.checks.nightly.findings import TRIES, Cells, Check, Finding, Range, Ranges, speed_ranges, tight
from hohonet_pipeline.checks.nightly.records import Baseline, Fixtures, Folder
from hohonet_pipeline.checks.nightly.setup import Setup, Stages
from hohonet_pipeline.checks.timing import time_training
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.stages import score

CPU = torch.device("cpu")
LOSS = "training loss"
FIXED_SAMPLES = 16
# What the augmentation works from. Only what it hands to the network and to the loss is held.
INGREDIENTS = ("image", "inverse", "gamma")
SCORES = "scores.parquet"
UNCHANGED_DATA = Range(0, 2e-3)
UNCHANGED_BATCH = Range(0, 1e-3)
MIN_TIMING_ROUNDS = 5

Arrays = Mapping[str, np.ndarray]
Job = tuple[Cells, Callable[[Cells], list[Finding]]]


class Measures:
    """Measures the experiments of a setup, by their keys, on the data, batches and checkpoints in `fixtures`."""

    def __init__(self, setup: Setup, fixtures: Fixtures, work: Path) -> None:
        self.setup, self.fixtures, self.stages = setup, fixtures, Stages(setup, work)

    def batch(self, key: str) -> Arrays:
        """The first augmented batch of seed 0, as the network and the loss are given it."""
        experiment = self.setup.experiments[key]
        objective = make_objective(experiment.config, experiment.recipe.augment)
        batches = Batches(objective, Cache(self._cache(key)), experiment.train_on, FIXED_SAMPLES, seed=0)
        (batch,) = batches.stream(range(1), CPU)
        return {name: values.numpy() for name, values in batch.items() if name not in INGREDIENTS}

    def checkpoint(self, key: str) -> dict[str, float]:
        """The checkpoint's metrics from the score stage, and its losses on the batch."""
        experiment, weights = self.setup.experiments[key], self.fixtures.checkpoint(key).absolute()
        model = load_checkpoint(weights)
        scores = overall(self.stages.score(key, self._cache(key), weights=str(weights)), experiment.task)
        objective = make_objective(model.config, experiment.recipe.augment)
        tensors = {name: torch.from_numpy(values) for name, values in self.fixtures.read_batch(key).items()}
        with torch.inference_mode():
            losses = objective.losses(objective.forward(model, tensors), tensors)
        return scores | {f"{name} loss": loss.item() for name, loss in losses.items()}

    def training(self, key: str, seed: int) -> tuple[Path, dict[str, float]]:
        """A fresh training's checkpoint, with its headline metric and its mean loss over the second half."""
        experiment = self.setup.experiments[key]
        checkpoint, curve, scores = self.stages.train(key, self._cache(key), seed)
        headline, loss = f"{experiment.headline} ({experiment.protocols[0]})", fmean(curve["loss"][len(curve) // 2 :])
        return checkpoint, {headline: overall(scores, experiment.task)[headline], LOSS: loss}

    def speed(self, key: str) -> dict[str, float]:
        """A training step and each way to predict, in yardsticks: the median of the rounds' ratios, on one thread."""
        experiment, cache, rounds = self.setup.experiments[key], Cache(self._cache(key)), self.setup.timing_rounds
        config, size = experiment.config, (experiment.config.height, 2 * experiment.config.height)
        with ExitStack() as afterwards:
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)  # several would wait for whichever of them lost its core
            model = config.build()
            plain, tuned = forward_passes(model, CPU)
            calls = {YARDSTICK: yardstick(config.height), "forward pass": plain, "tuned forward pass": tuned}
            if config.is_compilable:
                engine = build_engine(model, CPU, name_precision("auto", CPU))
                calls["prediction engine"] = partial(engine, [np.zeros((*size, 3), np.uint8)], [np.ones(size)])
            timers = {name: partial(timed, call, CPU, unqueued_time) for name, call in calls.items()}
            recipe = experiment.recipe.model_copy(update={"precision": "auto"})
            turns = time_training(config, recipe, cache, rounds, CPU, timers, unqueued_time)
        return medians([{name: turn[name] / turn[YARDSTICK] for name in turn if name != YARDSTICK} for turn in turns])

    def _cache(self, key: str) -> Path:
        return self.fixtures.cache(self.setup.experiments[key].data)


def overall(scores: pd.DataFrame, task: str) -> dict[str, float]:
    """Every metric under every protocol, as a table gives it."""
    return {
        f"{estimate.metric.name} ({protocol})": float(estimate.value)
        for protocol, part in scores.groupby("protocol", sort=False)
        for estimate in make_summary(task).estimates(part)
        if estimate.stratum == OVERALL
    }


def contents(cache: Cache) -> Arrays:
    """Each kind of label, and the splits, as one array over all the panoramas."""
    records = [cache.read(position) for position in range(len(cache))]
    width = records[0].image.shape[1]
    fields = {field: [getattr(record, field) for record in records] for field in PIXELS}
    fields["layout"] = [record.layout and record.layout.boundary(width) for record in records]
    fields["splits"] = [" ".join([record.id, record.split, *record.subsets]) for record in records]
    present = {name: [value for value in values if value is not None] for name, values in fields.items()}
    return {name: np.array(values) for name, values in present.items() if values}


def differences(now: Arrays, then: Arrays) -> dict[str, float]:
    """Each array's mean absolute change, in standard deviations of its old values. Hashes would differ between CPUs."""
    return {name: _difference(now.get(name), old) for name, old in then.items()}


def _difference(new: np.ndarray | None, old: np.ndarray) -> float:
    if new is None or new.shape != old.shape:
        return np.nan
    if old.dtype.kind == "U":
        return float(np.mean(new != old))
    return float(np.abs(new.astype(np.float64) - old).mean() / (old.std() or 1))


def cpu_model() -> str:
    """The CPU's name with its instructions, since a virtual machine may hide the model's number."""
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    half = ["bf16"] if pick_dtype("auto", CPU) == torch.bfloat16 else []
    return ", ".join([name, torch.backends.cpu.get_cpu_capability(), *half])


class Checks:
    """Each check takes its `Cells`, and returns what it finds there."""

    def __init__(self, baseline: Baseline, folder: Folder) -> None:
        self.baseline, self.fixtures, self.experiments = baseline, folder.fixtures(baseline), baseline.setup.experiments
        self.measure = Measures(baseline.setup, self.fixtures, folder.work)

    def jobs(self, today: Setup, seed: int) -> Iterator[Job]:
        yield Cells("settings"), partial(self.settings, today)
        yield from ((Cells("data", row=key), self.data) for key in self.baseline.setup.datasets)
        for key in self.experiments:
            yield self._cells("batch", key), self.batch
            yield self._cells("checkpoint", key), self.checkpoint
            yield self._cells("training", key), partial(self.training, seed)
            yield self._cells("speed", key), self.speed

    def accepted(self) -> Iterator[Finding]:
        """The baseline's own numbers, in the ranges that they will be held to."""
        for key, scores in self.baseline.checkpoints.items():
            means = {metric: fmean(values) for metric, values in self.baseline.trainings[key].items()}
            ratios = self.baseline.speeds.get(cpu_model(), {}).get(key, {})
            yield from self._cells("checkpoint", key).hold(scores, tight(scores))
            yield from self._cells("training", key).hold(means, self._spread(key))
            yield from self._cells("speed", key).hold(ratios, speed_ranges(ratios))

    def settings(self, today: Setup, cells: Cells) -> list[Finding]:
        changes = today.changes_since(self.baseline.setup)
        failures = [cells.remark("failed", change, name) for name, change in changes.items()]
        return failures or [cells.remark("passed", "as accepted")]

    def data(self, cells: Cells) -> list[Finding]:
        fresh, accepted = Cache(self.measure.stages.prepare(cells.row)), Cache(self.fixtures.cache(cells.row))
        changes = differences(contents(fresh), contents(accepted))
        found = cells.hold(changes, dict.fromkeys(changes, UNCHANGED_DATA))
        cause = {"note": "the synthetic data has changed, or the way it is read"}
        return [finding.model_copy(update=cause) if finding.status == "failed" else finding for finding in found]

    def batch(self, cells: Cells) -> list[Finding]:
        changes = differences(self.measure.batch(cells.row), self.fixtures.read_batch(cells.row))
        return cells.hold(changes, dict.fromkeys(changes, UNCHANGED_BATCH))

    def checkpoint(self, cells: Cells) -> list[Finding]:
        return cells.hold(self.measure.checkpoint(cells.row), tight(self.baseline.checkpoints[cells.row]))

    def training(self, seed: int, cells: Cells) -> list[Finding]:
        key, seeds = cells.row, findings.derived_seeds(seed, TRIES)
        return cells.hold_noisy(lambda attempt: self.measure.training(key, seeds[attempt])[1], self._spread(key))

    def speed(self, cells: Cells) -> list[Finding]:
        if self.baseline.setup.timing_rounds < MIN_TIMING_ROUNDS:
            return [cells.remark("not checked", f"the profile's timing_rounds is under {MIN_TIMING_ROUNDS}")]
        if self.baseline.yardstick != YARDSTICK:
            return [cells.remark("not checked", "the baseline was timed by another yardstick; --accept times it anew")]
        if (speeds := self.baseline.speeds.get(cpu_model())) is None:
            return [cells.remark("not checked", f"no baseline for {cpu_model()}; --accept on that CPU adds one")]
        return cells.hold_noisy(lambda _: self.measure.speed(cells.row), speed_ranges(speeds[cells.row]))

    def _spread(self, key: str) -> Ranges:
        experiment, count = self.experiments[key], sum(map(len, self.baseline.trainings.values()))
        (headline,) = (each for each in make_summary(experiment.task).metrics if each.name == experiment.headline)
        return {
            metric: findings.prediction_interval(values, count, headline.higher_is_better and metric != LOSS)
            for metric, values in self.baseline.trainings[key].items()
        }

    def _cells(self, check: Check, key: str) -> Cells:
        return Cells(check, self.experiments[key].table, key)


def stored_jobs(study: Study, work: Path) -> list[Job]:
    """Score every row's stored checkpoints again, where training anew would take weeks."""
    plans = {
        Cells("stored", row.table, key): score.Plan.model_validate(row.plan["plan"])
        for key, row in Planner(study).rows.items()
        if "plan" in row.plan
    }
    if not any((plan.out / SCORES).is_file() for plan in plans.values()):
        raise HohonetError(
            f"the {study.name} profile has no stored scores to compare with. Make them with `hohonet run`, or fetch "
            "them with `dvc pull`. `hohonet nightly --profile demo` needs none"
        )
    return [(cells, partial(_rescore, plan, work / cells.row)) for cells, plan in plans.items()]


def _rescore(plan: score.Plan, out: Path, cells: Cells) -> list[Finding]:
    if not (plan.out / SCORES).is_file():
        return [cells.remark("not checked", "it has no stored scores yet")]
    score.run(plan.model_copy(update={"out": out}))
    then, now = (overall(pd.read_parquet(folder / SCORES), plan.task) for folder in (plan.out, out))
    before, after = (json.loads((folder / "about.json").read_bytes()) for folder in (plan.out, out))
    changed = [name for name in ("checkpoints", "data") if before[name] != after[name]]
    note = "changed since the scores were stored; `hohonet run` renews them"
    return [*(cells.remark("failed", note, name) for name in changed), *cells.hold(now, tight(then))]
