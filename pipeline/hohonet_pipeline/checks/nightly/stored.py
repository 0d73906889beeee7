"""Scoring a profile's stored checkpoints again, where training anew would take weeks."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from hohonet.errors import HohonetError
from hohonet_pipeline.checks.nightly.checks import Job
from hohonet_pipeline.checks.nightly.findings import Cells, Finding, tight
from hohonet_pipeline.checks.nightly.measures import overall
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.stages import score

SCORES = "scores.parquet"


def stored_jobs(study: Study, work: Path) -> list[Job]:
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
    return [(cells, partial(rescore, plan, work / cells.row)) for cells, plan in plans.items()]


def rescore(plan: score.Plan, out: Path, cells: Cells) -> list[Finding]:
    if not (plan.out / SCORES).is_file():
        return [cells.remark("not checked", "it has no stored scores yet")]
    score.run(plan.model_copy(update={"out": out}))
    then, now = (overall(pd.read_parquet(folder / SCORES), plan.task) for folder in (plan.out, out))
    return [*_other_inputs(plan.out, out, cells), *cells.hold(now, tight(then))]


def _other_inputs(stored: Path, fresh: Path, cells: Cells) -> Iterator[Finding]:
    then, now = (json.loads((folder / "about.json").read_bytes()) for folder in (stored, fresh))
    for name in ("checkpoints", "data"):
        if then[name] != now[name]:
            yield cells.remark("failed", "changed since the scores were stored; `hohonet run` renews them", name)
