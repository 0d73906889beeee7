"""Render, download or find a dataset's raw files, and write the manifest by which DVC knows them."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet_pipeline.core.places import RECORD
from hohonet_pipeline.sources.fetch import fetch
from hohonet_pipeline.sources.location import open_source
from hohonet_pipeline.sources.manifest import describe
from hohonet_pipeline.sources.state import downloading, split_of, subset_description
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    """A dataset is synthetic, or real and on this machine, or real and elsewhere: one of the last three is set."""

    source: str  # its name in local/sources.yaml, or the format of synthetic homes
    raw: Path
    memo: Path
    manifest: Path
    homes: Homes | None = None
    settings: str | None = None  # the fingerprint of its settings and files, which gives no path away
    content: dict[str, Any] | None = None  # the manifest to keep, which DVC deletes; empty if it was never set


def run(plan: Plan) -> None:
    if plan.homes:
        generate(plan.source, plan.raw, plan.homes)
        write_json(plan.manifest, describe(Source(plan.raw), memo=None))
    elif plan.settings:
        write_json(plan.manifest, _fetched(plan))
    else:
        refuse_to_lose_results(plan)  # they may have been pulled since this was planned
        write_json(plan.manifest, plan.content)


def _fetched(plan: Plan) -> dict[str, Any]:
    """Download what is missing, and describe the files where they lie."""
    with downloading(Path(), plan.source):
        fetch(Path(), plan.source)
    # Later stages learn all about the dataset from here, so they are the same on a machine that does not have it.
    about = {"source": plan.source, "subset": subset_description(Path(), plan.source)}
    about |= {"split": split} if (split := split_of(Path(), plan.source)) else {}
    return describe(open_source(Path(), plan.source), plan.memo) | about


def refuse_to_lose_results(plan: Plan) -> None:
    """Without a manifest, every later stage of the dataset is planned to write placeholders.

    The results may be on disk, or in a fresh clone only in a report that git holds.
    """
    if plan.content:
        return
    key, root = plan.manifest.stem, plan.manifest.parents[1]
    results = [*root.glob(f"cache/{key}/cache.json"), *root.glob("scores/*/*/about.json")]
    about = ((path.parent, json.loads(path.read_bytes())) for path in results)
    made = (folder for folder, values in about if values.get("data", values).get("source") == plan.source)
    if folder := next(chain(made, _reported(root.name, key)), None):
        raise HohonetError(
            f"{folder} was made from {plan.source}, which is not set here, and would be overwritten. To keep it, run "
            f"`dvc pull`; to make it anew, `hohonet source {shlex.quote(plan.source)} PATH`. To drop it, set "
            f"datasets.{key}.origin to none"
        )


def _reported(profile: str, key: str) -> Iterator[Path]:
    """The reports' tables that have numbers from this dataset."""
    for path in sorted(Path("reports").glob(f"*/*/{RECORD}")):
        with suppress(ValueError, KeyError):  # a damaged one has none to lose
            table = json.loads(path.read_bytes())
            uses = [row.get(use) for row in table["rows"] for use in ("scored_on", "trained_on")]
            if table["profile"] == profile and key in (data["key"] for data in uses if data):
                yield path.parent
