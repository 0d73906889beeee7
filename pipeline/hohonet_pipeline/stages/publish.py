"""Log a whole report to MLflow, as one run that links to its tables' runs."""

import json
import time
from pathlib import Path

from hohonet.files import digest, sha256
from hohonet_pipeline.reports.privacy import whole_place
from hohonet_pipeline.stages.plan import StagePlan
from hohonet_pipeline.tracking.commit import current_commit
from hohonet_pipeline.tracking.publishing import publish_all
from hohonet_pipeline.tracking.runs import Entry, Run, files_in


class Plan(StagePlan):
    profile: str
    report: Path
    logs: tuple[Path, ...]  # what the log stage wrote for each of its tables


def run(plan: Plan) -> None:
    links = {f"table.{log.stem}": key for log in plan.logs if (key := json.loads(log.read_bytes()).get("table"))}
    files = files_in(whole_place(plan.report))
    key = digest([plan.report.name, {name: sha256(path) for name, path in files.items()}])
    tags = {"stage": "report", "profile": plan.profile, "commit": current_commit()}
    report = Run(key, f"report {plan.report.name}", tags=tags, ended=time.time())
    publish_all([Entry(report, files, links=links)] if links else [])
