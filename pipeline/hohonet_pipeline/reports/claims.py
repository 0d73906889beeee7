"""The papers' claims, each with a verdict computed from the scores. claims.yaml says what each one compares."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hohonet.tasks.comparison import Comparison, compare
from hohonet.tasks.summary import OVERALL, Estimate
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.rows import Result

ENOUGH_SEEDS = 3


@dataclass(frozen=True)
class Test:
    name: str
    rows: tuple[str, ...]
    comparison: Comparison | None  # None if a side was not run, or on other samples
    counts: bool  # one training against another says nothing without several seeds of each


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
    decisive = [test.comparison for test in tests if test.comparison and test.counts]
    held, reversed_ = sum(test.better for test in decisive), sum(test.worse for test in decisive)
    if reversed_:
        return Verdict(
            claim, "contradicted", f"{reversed_} of {len(tests)} comparisons clearly go the other way", tests
        )
    if any(test.comparison is None for test in tests):
        return Verdict(claim, "undecided", "not all of its rows were run", tests)
    if len(decisive) < len(tests):
        return Verdict(claim, "undecided", f"it compares trainings, which takes {ENOUGH_SEEDS} seeds", tests)
    verdict = "supported" if held == len(tests) else "undecided"
    return Verdict(claim, verdict, f"{held} of {len(tests)} comparisons clearly hold", tests)


@cache
def _claims() -> dict[str, list[dict[str, Any]]]:
    return YAML(typ="safe").load(Path(__file__).with_name("claims.yaml"))


def _test(table: Measured, claim: dict[str, Any], better: Any, worse: Any) -> Test:
    sides = [side if isinstance(side, dict) else {"row": side} for side in (better, worse)]
    name = " against ".join(", ".join(side.values()) for side in sides)
    name += f" ({claim['protocol']})" if "protocol" in claim else ""
    rows = tuple((claim | side)["row"] for side in sides)
    first, second = (_find(table, claim | side) for side in sides)
    if first is None or second is None:
        return Test(name, rows, None, False)
    one_training = first[0].about["checkpoints"] == second[0].about["checkpoints"]
    return Test(
        name, rows, compare(first[1], second[1]), one_training or min(first[1].seeds, second[1].seeds) >= ENOUGH_SEEDS
    )


def _find(table: Measured, side: dict[str, Any]) -> tuple[Result, Estimate] | None:
    name = (side["protocol"], side.get("stratum", OVERALL), side["metric"])
    results = (result for result in table.results.values() if result.row.label == side["row"])
    return next(((result, result.estimates[name]) for result in results if name in result.estimates), None)
