"""Paired tests between a table's numbers, and the grid that lists them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hohonet.tasks.comparison import Comparison
from hohonet.tasks.summary import OVERALL, Metric
from hohonet_pipeline.reports import markdown
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.markdown import Markdown

HEADER = ("This", "Against", "Both", "Gain", "95% interval", "p")
LEAST_P = 0.001


@dataclass(frozen=True)
class Side:
    row: str
    protocol: str
    metric: str
    stratum: str = OVERALL


@dataclass(frozen=True)
class Test:
    sides: tuple[Side, Side]
    comparison: Comparison | None  # None if a side was not run, or on other samples
    decides: bool = False  # one training against another says nothing without several seeds of each
    is_leaked: bool = False  # a side was trained on test data, so they are not compared


def tests_grid(table: Measured, of_claims: Iterable[Test]) -> Markdown:
    """The claims' comparisons, then each row against the image-blind row and against the best. No pair comes twice."""
    tests: dict[frozenset[Side], list[str]] = {}
    for test in (*of_claims, *_of_rows(table)):
        if test.comparison:
            numbers = _numbers(test.comparison, table.metrics[test.sides[0].metric])
            tests.setdefault(frozenset(test.sides), [*_names(table, test), *numbers])
    return markdown.table(HEADER, tests.values()) if tests else Markdown()


def _of_rows(table: Measured) -> Iterator[Test]:
    results = table.results.values()
    for result in (result for result in results if result.row.kind != "blind"):
        rivals = (other for other in results if other.row.dataset == result.row.dataset)
        margins = {
            other: test.gain for other in rivals if (test := table.compare(other, result, result.row.protocols[0]))
        }
        for other in (table.blind_for(result), max(margins, key=margins.__getitem__, default=None)):
            if other and other is not result and (protocol := table.shared_protocol(result, other)):
                first, second = (
                    Side(table.name_of(side.row), protocol, table.headline.name) for side in (result, other)
                )
                yield Test((first, second), table.compare(result, other, protocol))


def _names(table: Measured, test: Test) -> list[str]:
    """What sets each side apart, and what the two share."""
    first, second = ((side.row, table.metrics[side.metric].title, side.protocol, side.stratum) for side in test.sides)
    apart = [(ours, theirs) for ours, theirs in zip(first, second, strict=True) if ours != theirs]
    shared = [ours for ours, theirs in zip(first, second, strict=True) if ours == theirs != OVERALL]
    return [", ".join(words) for words in ([ours for ours, _ in apart], [theirs for _, theirs in apart], shared)]


def _numbers(test: Comparison, metric: Metric) -> list[str]:
    gain, low, high = (f"{value:+z.{metric.digits}f}" for value in (test.gain, test.low, test.high))
    gain += {"": "", "°": "°", "%": " points"}.get(metric.unit, f" {metric.unit}")
    if math.isnan(test.low):  # one place was scored, so nothing was resampled
        return [gain, "", ""]
    return [gain, f"{low} to {high}", f"under {LEAST_P}" if test.p < LEAST_P else f"{test.p:.3f}"]
