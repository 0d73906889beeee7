"""Holding today's code to a baseline.

Every check runs with the accepted settings, and on the accepted data, batch and checkpoint. So a change shows in the
check of the part that changed, and a new setting or a new synthetic home cannot hide a fault.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from hohonet.data.cache import Cache
from hohonet.models.checkpoints import load_checkpoint
from hohonet.tasks.summary import make_summary
from hohonet_pipeline.checks.nightly import measures
from hohonet_pipeline.checks.nightly.findings import TRIES, Cells, Check, Finding, Range, Ranges, Values, tight
from hohonet_pipeline.checks.nightly.records import Baseline, Fixtures
from hohonet_pipeline.checks.nightly.speed import cpu_model, time_ratios
from hohonet_pipeline.checks.nightly.spread import prediction_interval
from hohonet_pipeline.checks.nightly.subjects import Setup

UNCHANGED_DATA = Range(0, 2e-3)
UNCHANGED_BATCH = Range(0, 1e-3)
SLOWER = 1.2  # about midway, as a ratio, to a slow-down of 1.5
MIN_TIMING_ROUNDS = 5

Job = tuple[Cells, Callable[[Cells], list[Finding]]]


def derived_seeds(seed: int, count: int, *, for_baseline: bool = False) -> list[int]:
    """A night must not repeat a training of its baseline, even under the same --seed."""
    return np.random.SeedSequence([seed, for_baseline]).generate_state(count).tolist()


def speed_ranges(ratios: Values) -> Ranges:
    return {work: Range(ratio / SLOWER, ratio * SLOWER, "below") for work, ratio in ratios.items()}


class Checks:
    def __init__(self, baseline: Baseline, fixtures: Fixtures) -> None:
        self.baseline, self.fixtures, self.subjects = baseline, fixtures, baseline.setup.experiments

    def jobs(self, today: Setup, seed: int, work: Path) -> Iterator[Job]:
        yield Cells("settings"), partial(self.settings, today)
        yield from ((Cells("data", row=key), partial(self.data, work)) for key in self.baseline.setup.datasets)
        for key in self.subjects:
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

    def data(self, work: Path, cells: Cells) -> list[Finding]:
        fresh = self.baseline.setup.datasets[cells.row].make(work / cells.row)
        accepted = Cache(self.fixtures.cache(cells.row))
        changes = measures.differences(measures.contents(fresh), measures.contents(accepted))
        findings = cells.hold(changes, dict.fromkeys(changes, UNCHANGED_DATA))
        cause = {"note": "the synthetic data has changed, or the way it is read"}
        return [finding.model_copy(update=cause) if finding.status == "failed" else finding for finding in findings]

    def batch(self, cells: Cells) -> list[Finding]:
        batch = measures.augmented_batch(self.subjects[cells.row], self._cache(cells.row))
        changes = measures.differences(batch, self.fixtures.read_batch(cells.row))
        return cells.hold(changes, dict.fromkeys(changes, UNCHANGED_BATCH))

    def checkpoint(self, cells: Cells) -> list[Finding]:
        key = cells.row
        model = load_checkpoint(self.fixtures.checkpoint(key))
        scores = measures.checkpoint_scores(self.subjects[key], model, self._cache(key), self.fixtures.read_batch(key))
        return cells.hold(scores, tight(self.baseline.checkpoints[key]))

    def training(self, seed: int, cells: Cells) -> list[Finding]:
        subject, cache, seeds = self.subjects[cells.row], self._cache(cells.row), derived_seeds(seed, TRIES)
        return cells.hold_noisy(
            lambda attempt: measures.fresh_training(subject, cache, seeds[attempt])[1], self._spread(cells.row)
        )

    def speed(self, cells: Cells) -> list[Finding]:
        key, rounds = cells.row, self.baseline.setup.timing_rounds
        if rounds < MIN_TIMING_ROUNDS:
            return [cells.remark("not checked", f"the profile's timing_rounds is under {MIN_TIMING_ROUNDS}")]
        if (speeds := self.baseline.speeds.get(cpu_model())) is None:
            return [cells.remark("not checked", f"no baseline for {cpu_model()}; --accept on that CPU adds one")]
        return cells.hold_noisy(
            lambda _: time_ratios(self.subjects[key], self._cache(key), rounds), speed_ranges(speeds[key])
        )

    def _spread(self, key: str) -> Ranges:
        subject, count = self.subjects[key], sum(map(len, self.baseline.trainings.values()))
        rises = next(m.higher_is_better for m in make_summary(subject.task).metrics if m.name == subject.headline)
        return {
            metric: prediction_interval(values, count, rises and metric != measures.LOSS)
            for metric, values in self.baseline.trainings[key].items()
        }

    def _cells(self, check: Check, key: str) -> Cells:
        return Cells(check, self.subjects[key].table, key)

    def _cache(self, key: str) -> Cache:
        return Cache(self.fixtures.cache(self.subjects[key].data))
