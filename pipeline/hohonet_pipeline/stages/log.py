"""Log the runs that a table describes to MLflow, and write down the ids that MLflow gives them."""

import json
import time
from pathlib import Path

from hohonet.files import write_json
from hohonet_pipeline.core.environment import versions
from hohonet_pipeline.core.places import RUNS
from hohonet_pipeline.stages.plan import StagePlan
from hohonet_pipeline.tracking.commit import current_commit
from hohonet_pipeline.tracking.publishing import publish_all
from hohonet_pipeline.tracking.runs import Entry, files_in


class Plan(StagePlan):
    table: Path
    out: Path


def run(plan: Plan) -> None:
    """If MLflow is away the runs are kept for later, and their keys go on standing in for their ids."""
    entries, commit = list(map(Entry.from_json, json.loads((plan.table / RUNS).read_bytes()))), current_commit()
    for run in (entry.run for entry in entries if not entry.run.started):  # all but the trainings
        run.started = run.ended = time.time()
        run.tags = {"commit": commit} | (versions() if run.tags.get("stage") == "table" else {}) | run.tags
    for table in entries[-1:]:
        table.artifacts = {name: path for name, path in files_in(plan.table).items() if name != RUNS}
    logged = {key: {"id": found.run_id, "model": found.model} for key, found in publish_all(entries).items()}
    write_json(plan.out, {"commit": commit, "table": entries[-1].run.key if entries else None, "runs": logged})
