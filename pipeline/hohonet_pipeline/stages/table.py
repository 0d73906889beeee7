"""Build one table as a pure function of its rows' scores: its page, figures, LaTeX, cells, lineage and runs."""

import math
from pathlib import Path
from typing import Any

from hohonet.files import write_json
from hohonet.tasks.summary import OVERALL
from hohonet_pipeline.config.tables import Table
from hohonet_pipeline.core.places import RUNS
from hohonet_pipeline.reports.cells import LEAKED, Measured, quoted_cells, write_results
from hohonet_pipeline.reports.claims import judge_claims
from hohonet_pipeline.reports.grids import make_grids
from hohonet_pipeline.reports.rows import Row
from hohonet_pipeline.reports.runs import describe_runs, write_lineage
from hohonet_pipeline.reports.section import write_section
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    name: str
    profile: str
    table: Table
    rows: tuple[Row, ...]
    as_published: bool
    speed: Path | None
    out: Path
    metrics: Path


def run(plan: Plan) -> None:
    table = Measured(plan.name, plan.table, plan.rows, plan.as_published, plan.speed)
    write_json(plan.out / RUNS, [entry.to_json() for entry in describe_runs(table, plan.profile, plan.identity)])
    cells = table.cells()
    write_results(plan.out / "results.csv", cells)
    write_section(table, cells, judge_claims(table), plan.out)
    write_lineage(plan.out, table, plan.profile)

    quoted = make_grids(plan.table.views, quoted_cells(plan.name, table.metrics), table.metrics, networks={})
    about = {
        "title": plan.table.title,
        "synthetic": [result.data["synthetic"] for result in table.results.values()],
        "published": [grid.without_empty_columns().markdown() for grid in quoted],
        "private": any(result.is_private for result in table.results.values()),
    }
    write_json(plan.out / "about.json", about)
    metrics: dict[str, Any] = {}
    for cell in cells:
        if cell.stratum == OVERALL and not math.isnan(cell.value):
            name = f"{cell.dataset}: {cell.row}" + f" ({LEAKED})" * cell.is_leaked
            metrics.setdefault(name, {}).setdefault(cell.protocol, {})[cell.metric] = cell.value
    write_json(plan.metrics, metrics)
