"""The papers' claims, each with a verdict computed from the scores. claims.yaml says what each one compares."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hohonet.tasks.comparison import compare
from hohonet.tasks.summary import Estimate
from hohonet_pipeline.reports.cells import LEAKED, Measured
from hohonet_pipeline.reports.paired import Side, Test
from hohonet_pipeline.reports.rows import Result

ENOUGH_SEEDS = 3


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
