"""Write a dataset's data report."""

from pathlib import Path

from hohonet.data.cache import Cache
from hohonet_pipeline.reports.data_report import write_data_report
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    cache: Path
    out: Path


def run(plan: Plan) -> None:
    write_data_report(Cache(plan.cache), plan.out)
