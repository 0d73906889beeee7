"""Paired comparisons between a table's rows, and what they say of the papers' claims."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hohonet.tasks.summary import OVERALL, Comparison, Estimate, Metric, compare
from hohonet_pipeline.reports import pages
from hohonet_pipeline.reports.cells import LEAKED, Measured
from hohonet_pipeline.reports.pages import Markdown
from hohonet_pipeline.reports.rows import Result

HEADER = ("This", "Against", "Both", "Gain", "95% interval", "p")
LEAST_P = 0.001

ENOUGH_SEEDS = 3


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
    return pages.table(HEADER, tests.values()) if tests else Markdown()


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


@dataclass(frozen=True)
class Verdict:
    claim: str
    verdict: str
    reason: str
    tests: list[Test]


def judge_claims(table: Measured) -> list[Verdict]:
    return [
        judge(claim["claim"], [_test(table, claim, better, worse) for better, worse in claim["pairs"]])
        for claim in _claims().get(table.name, [])
    ]


def judge(claim: str, tests: list[Test]) -> Verdict:
    """Supported if every comparison is clearly as claimed, and contradicted if any is clearly the other way."""
    made = [test.comparison for test in tests if test.comparison]
    held, against = sum(test.better for test in made), sum(test.worse for test in made)
    tally = f"Clearly as claimed in {held} of {len(tests)} comparisons"
    tally += f", and clearly the other way in {against}" if against else ""
    if any(test.comparison and test.comparison.worse and test.decides for test in tests):
        return Verdict(claim, "contradicted", tally, tests)
    if any(test.is_leaked for test in tests):
        return Verdict(claim, "undecided", f"A row that it compares was {LEAKED}", tests)
    if len(made) < len(tests):
        return Verdict(claim, "undecided", "Not all that it compares was measured", tests)
    if not all(test.decides for test in tests):
        luck = f"It takes {ENOUGH_SEEDS} seeds to tell a better method from a luckier training"
        return Verdict(claim, "undecided", f"{tally}. {luck}", tests)
    return Verdict(claim, "supported" if held == len(tests) else "undecided", tally, tests)


@cache
def _claims() -> dict[str, list[dict[str, Any]]]:
    return YAML(typ="safe").load(Path(__file__).with_name("claims.yaml"))


def _test(table: Measured, claim: dict[str, Any], better: Any, worse: Any) -> Test:
    shared = {name: value for name, value in claim.items() if name not in ("claim", "pairs")}
    ours, theirs = (Side(**shared | (side if isinstance(side, dict) else {"row": side})) for side in (better, worse))
    first, second = _find(table, ours), _find(table, theirs)
    if first is None or second is None:
        return Test((ours, theirs), None)
    if first[0].is_leaked or second[0].is_leaked:
        return Test((ours, theirs), None, is_leaked=True)
    one_training = first[0].about["checkpoints"] == second[0].about["checkpoints"]
    decides = one_training or min(first[1].seeds, second[1].seeds) >= ENOUGH_SEEDS
    return Test((ours, theirs), compare(first[1], second[1]), decides)


def _find(table: Measured, side: Side) -> tuple[Result, Estimate] | None:
    name = (side.protocol, side.stratum, side.metric)
    results = (result for result in table.results.values() if result.row.label == side.row)
    return next(((result, result.estimates[name]) for result in results if name in result.estimates), None)
