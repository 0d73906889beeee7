"""A measured cell, and the range that it is held to: a tight one, or the spread of the accepted seeds."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, ndtri

from hohonet.settings import Settings

TRIES = 3
NIGHTS, FALSE_ALARM = 365, 0.05  # the chance of any false alarm at all in so many nights
# Float32 sums in another order, as on another CPU, move a score far less than this.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-4
SLOWER = 1.2  # about midway, as a ratio, to a slow-down of 1.5

Check = Literal["settings", "data", "batch", "checkpoint", "training", "speed", "stored"]
Status = Literal["passed", "better", "failed", "not checked"]
Values = Mapping[str, float]


class Finding(Settings):
    """What a check found in one cell."""

    check: Check
    table: str = ""
    row: str = ""
    metric: str = ""
    value: float | None = None
    allowed: tuple[float, float] | None = None
    status: Status
    note: str = ""

    @property
    def cell(self) -> tuple[str, str, str, str]:
        return self.check, self.table, self.row, self.metric

    def __str__(self) -> str:
        measured = self.allowed and f"{number(self.value)}, allowed {span(self.allowed)}"
        return f"{' / '.join(filter(None, self.cell))}: {'; '.join(filter(None, [measured, self.note]))}"


class Range(NamedTuple):
    low: float
    high: float
    harmless: Literal["below", "above"] | None = None  # the side on which a value is an improvement

    def judge(self, value: float) -> Status:
        if self.low <= value <= self.high:
            return "passed"
        side = "below" if value < self.low else "above"
        return "better" if side == self.harmless and math.isfinite(value) else "failed"


Ranges = Mapping[str, Range]


class Cells(NamedTuple):
    """What one check finds about one row."""

    check: Check
    table: str = ""
    row: str = ""

    def remark(self, status: Status, note: str, metric: str = "") -> Finding:
        return Finding(**self._asdict(), metric=metric, status=status, note=note)

    def hold(self, values: Values, ranges: Ranges) -> list[Finding]:
        """Judge each value by its range. One that is missing, or is not a number, fails."""
        return [self._finding(metric, [values.get(metric, math.nan)], allowed) for metric, allowed in ranges.items()]

    def hold_noisy(self, measure: Callable[[int], Values], ranges: Ranges) -> list[Finding]:
        """Measure again while a metric fails, `TRIES` times at most: a fault repeats itself, and chance seldom does."""
        tries: dict[str, list[float]] = {metric: [] for metric in ranges}
        failing = list(ranges)
        for attempt in range(TRIES):
            if failing:
                values = measure(attempt)
                for metric in failing:
                    tries[metric].append(values.get(metric, math.nan))
                failing = [metric for metric in failing if ranges[metric].judge(tries[metric][-1]) == "failed"]
        return [self._finding(metric, tries[metric], allowed) for metric, allowed in ranges.items()]

    def _finding(self, metric: str, tries: list[float], allowed: Range) -> Finding:
        *earlier, value = tries
        return Finding(
            **self._asdict(),
            metric=metric,
            value=value if math.isfinite(value) else None,
            allowed=(allowed.low, allowed.high),
            status=allowed.judge(value),
            note=f"earlier tries gave {' and '.join(map(number, earlier))}" if earlier else "",
        )


def tolerance(value: float) -> float:
    return RELATIVE_TOLERANCE * abs(value) + ABSOLUTE_TOLERANCE


def tight(values: Values) -> Ranges:
    return {metric: Range(value - tolerance(value), value + tolerance(value)) for metric, value in values.items()}


def speed_ranges(ratios: Values) -> Ranges:
    return {work: Range(ratio / SLOWER, ratio * SLOWER, "below") for work, ratio in ratios.items()}


def derived_seeds(seed: int, count: int, *, for_baseline: bool = False) -> list[int]:
    """`count` seeds made from one. A check must not repeat a training of its baseline, even under the same --seed."""
    return np.random.SeedSequence([seed, for_baseline]).generate_state(count).tolist()


def prediction_interval(values: Sequence[float], cells: int, higher_is_better: bool) -> Range:
    """The range for a new seed, in one of `cells` held every night. Seeds that agree leave room for rounding."""
    mean = fmean(values)
    reach = max(deviations(len(values), cells) * stdev(values), tolerance(mean))
    return Range(mean - reach, mean + reach, "above" if higher_is_better else "below")


@cache
def deviations(seeds: int, cells: int) -> float:
    """The interval's half-width, in standard deviations of the accepted seeds, if scores are normal.

    Every night is judged by the same few seeds, so their luck does not average out. The chance of an alarm in a year
    is therefore worked out for each mean and deviation that they might have shown, and then averaged.
    """
    mean = ndtri(_even_shares(100))[:, None] / np.sqrt(seeds)
    deviation = np.sqrt(chdtri(seeds - 1, _even_shares(2000)) / (seeds - 1))

    def excess(width: float) -> float:
        one_night = ndtr(-(mean + width * deviation)) ** TRIES
        return np.mean(1 - (1 - one_night) ** NIGHTS) - FALSE_ALARM / cells

    return brentq(excess, 0, 1e4, xtol=1e-3)


def _even_shares(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def number(value: float | None) -> str:
    return "no value" if value is None else f"{value:.5g}"


def span(allowed: tuple[float, float]) -> str:
    return " to ".join(map(number, allowed))
