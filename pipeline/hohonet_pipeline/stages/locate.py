"""Download what is missing of a real dataset, and describe its content. The data itself stays where it is."""

from pathlib import Path

from hohonet.files import write_json
from hohonet_pipeline.sources.fetch import fetch
from hohonet_pipeline.sources.manifest import describe
from hohonet_pipeline.sources.origin import open_source
from hohonet_pipeline.sources.state import downloading, split_of, subset_description
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    source: str
    settings: str  # sources.fingerprint, which makes this stage stale and gives no path away
    memo: Path
    manifest: Path


def run(plan: Plan) -> None:
    with downloading(Path(), plan.source):
        fetch(Path(), plan.source)
    # Later stages learn all about the dataset from here, so they are the same on a machine that does not have it.
    about = {"source": plan.source, "subset": subset_description(Path(), plan.source)}
    about |= {"split": split} if (split := split_of(Path(), plan.source)) else {}
    write_json(plan.manifest, describe(open_source(Path(), plan.source), plan.memo) | about)
