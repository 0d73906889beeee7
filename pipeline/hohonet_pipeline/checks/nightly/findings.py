"""A measured cell, held to its allowed range."""

import math
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from hohonet.settings import Settings

TRIES = 3
# Float32 sums in another order, as on another CPU, move a score far less than this.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-4

Check = Literal["settings", "data", "batch", "checkpoint", "training", "speed", "stored"]
Status = Literal["passed", "better", "failed", "not checked"]
Values = Mapping[str, float]


class Finding(Settings):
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
        """A metric that is missing, or is not a number, fails."""
        return [self._finding(metric, [values.get(metric, math.nan)], allowed) for metric, allowed in ranges.items()]

    def hold_noisy(self, measure: Callable[[int], Values], ranges: Ranges) -> list[Finding]:
        """A metric fails only if it does in every try: chance seldom repeats itself, and a fault always does."""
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


def number(value: float | None) -> str:
    return "no value" if value is None else f"{value:.5g}"


def span(allowed: tuple[float, float]) -> str:
    return " to ".join(map(number, allowed))
