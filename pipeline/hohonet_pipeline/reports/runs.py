"""A table's runs in MLflow: one for each training, one for each row, and one for the table."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from hohonet.files import digest
from hohonet.tasks.summary import OVERALL, Estimate
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.rows import Result
from hohonet_pipeline.tracking import Run, Tracker, current_commit


def publish_rows(table: Measured, tracker: Tracker) -> None:
    """Give each result its run. Where folds or seeds are averaged, that is the parent of one run for each."""
    commit = current_commit()
    for result in table.results.values():
        trainings = {name: tracker.publish(Run(**training)) for name, training in result.trainings.items()}
        run = _row_run(table, result, commit)
        run.tags |= {f"training.{name}": run_id for name, run_id in trainings.items()}
        result.run_id = tracker.publish(run, [result.row.scores / "gallery.jpg"])
        members = result.scores.groupby(["fold", "seed"])
        for (fold, seed), scores in members if len(members) > 1 else []:
            overall = {
                _metric_name(result, protocol, estimate): estimate.value
                for protocol, part in scores.groupby("protocol")
                for estimate in table.summary.estimates(part)
                if estimate.stratum == OVERALL
            }
            name = " ".join(filter(None, [run.name, fold, f"seed{seed}"]))
            child = Run(digest([run.key, name]), name, {"fold": fold, "seed": seed}, metrics=overall, ended=time.time())
            tracker.publish(child, parent=result.run_id)


def publish_table(table: Measured, tracker: Tracker, identity: str, files: Sequence[Path]) -> None:
    rows = {f"row.{key}": result.run_id for key, result in table.results.items()}
    tags = {"stage": "table", "table": table.name, "commit": current_commit()} | rows
    tracker.publish(Run(digest([identity, rows]), f"table {table.name}", tags=tags, ended=time.time()), files)


def _row_run(table: Measured, result: Result, commit: str) -> Run:
    row, training = result.row, next(iter(result.trainings.values()), {})
    metrics = {_metric_name(result, name[0], estimate): estimate.value for name, estimate in result.estimates.items()}
    metrics |= table.speed["rows"][row.key] if table.speed and table.is_timed(row) else {}
    tags = {"stage": "score", "table": table.name, "row": row.label, "dataset": row.dataset, "commit": commit}
    tags |= {"data": result.data["content"], "source_sha256": result.data["source_sha256"]}
    tags |= {"synthetic": str(result.data["synthetic"]).lower()}
    tags |= {f"checkpoint.{name}": sha256 for name, sha256 in result.about["checkpoints"].items()}
    params = training.get("params", {}) | {"model": row.model, "protocols": row.protocols, "align": row.align}
    key = digest([table.name, row.label, result.about, metrics])
    return Run(key, f"{table.name} {row.key}", params, tags, metrics, ended=time.time())


def _metric_name(result: Result, protocol: str, estimate: Estimate) -> str:
    """Plainly `mae` for the row's first protocol, so that rows compare at a glance."""
    parts = [protocol] * (protocol != result.row.protocols[0]) + [estimate.stratum] * (estimate.stratum != OVERALL)
    return re.sub(r"[^\w./ -]", "_", "/".join([*parts, estimate.metric.name]).replace("+", " or more"))
