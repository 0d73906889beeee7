"""Holding today's code to a baseline, or to a profile's stored scores.

Every check runs with the accepted settings, and on the accepted data, batch and checkpoint. So a change shows in the
check of the part that changed, and a new setting or a new synthetic home cannot hide a fault.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.inference.timing import YARDSTICK
from hohonet.tasks.summary import make_summary
from hohonet_pipeline.checks.nightly import findings
from hohonet_pipeline.checks.nightly.findings import TRIES, Cells, Check, Finding, Range, Ranges, speed_ranges, tight
from hohonet_pipeline.checks.nightly.measures import LOSS, Measures, contents, cpu_model, differences, overall
from hohonet_pipeline.checks.nightly.records import Baseline, Folder
from hohonet_pipeline.checks.nightly.setup import Setup
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.stages import score

SCORES = "scores.parquet"
UNCHANGED_DATA = Range(0, 2e-3)
UNCHANGED_BATCH = Range(0, 1e-3)
MIN_TIMING_ROUNDS = 5

Job = tuple[Cells, Callable[[Cells], list[Finding]]]


def derived_seeds(seed: int, count: int, *, for_baseline: bool = False) -> list[int]:
    """`count` seeds made from one. A check must not repeat a training of its baseline, even under the same --seed."""
    return np.random.SeedSequence([seed, for_baseline]).generate_state(count).tolist()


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
        key, seeds = cells.row, derived_seeds(seed, TRIES)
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
