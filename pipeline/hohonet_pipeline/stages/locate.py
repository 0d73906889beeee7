"""Download what is missing of a real dataset, and describe its content. The data itself stays where it is."""

from pathlib import Path

from hohonet.files import write_json
from hohonet_pipeline.downloads.fetch import fetch
from hohonet_pipeline.manifest import describe
from hohonet_pipeline.sources import open_source
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    source: str
    settings: str  # a digest of local/sources.yaml's entry, which makes this stage stale and gives no path away
    memo: Path
    manifest: Path


def run(plan: Plan) -> None:
    fetch(Path(), plan.source)
    write_json(plan.manifest, describe(open_source(Path(), plan.source), plan.memo))
