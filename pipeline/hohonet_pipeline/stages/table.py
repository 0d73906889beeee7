"""Build one table from its rows' scores, and publish its runs to MLflow."""

import math
from pathlib import Path
from typing import Any

from hohonet.files import write_json
from hohonet.tasks.summary import OVERALL
from hohonet_pipeline.reports.cells import Measured, quoted_cells
from hohonet_pipeline.reports.claims import judge_claims
from hohonet_pipeline.reports.grids import make_grids
from hohonet_pipeline.reports.results import write_results
from hohonet_pipeline.reports.rows import Row
from hohonet_pipeline.reports.runs import publish_rows, publish_table
from hohonet_pipeline.reports.section import write_section
from hohonet_pipeline.reports.tables import Table
from hohonet_pipeline.stages.plan import StagePlan
from hohonet_pipeline.tracking import Tracker


class Plan(StagePlan):
    name: str
    table: Table
    rows: tuple[Row, ...]
    as_published: bool
    speed: Path | None
    out: Path
    metrics: Path


def run(plan: Plan) -> None:
    table = Measured(plan.name, plan.table, plan.rows, plan.as_published, plan.speed)
    tracker = Tracker() if table.results else None
    if tracker:
        publish_rows(table, tracker)
    cells = table.cells()
    write_results(plan.out / "results.csv", cells)
    write_section(table, cells, judge_claims(table), plan.out)
    if tracker:
        publish_table(table, tracker, plan.identity, sorted(plan.out.iterdir()))

    quoted = make_grids(plan.table.views, quoted_cells(plan.name, table.metrics), table.metrics, networks={})
    about = {
        "title": plan.table.title,
        "synthetic": [result.data["synthetic"] for result in table.results.values()],
        "published": [grid.markdown() for grid in quoted if grid.is_full],
    }
    write_json(plan.out / "about.json", about)
    metrics: dict[str, Any] = {}
    for cell in cells:
        if cell.stratum == OVERALL and not math.isnan(cell.value):
            metrics.setdefault(f"{cell.dataset}: {cell.row}", {}).setdefault(cell.protocol, {})[cell.metric] = (
                cell.value
            )
    write_json(plan.metrics, metrics)
