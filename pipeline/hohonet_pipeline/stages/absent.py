"""The source stage of a real dataset that is not on this machine: its manifest, and so every result, stays as it is."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet_pipeline.core.places import RECORD
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    source: str
    content: dict[str, Any]  # DVC deletes the manifest before this runs. Empty if the dataset was never set
    manifest: Path
    root: Path


def run(plan: Plan) -> None:
    refuse_to_lose_results(plan)  # they may have been pulled since this was planned
    write_json(plan.manifest, plan.content)


def refuse_to_lose_results(plan: Plan) -> None:
    """Without a manifest, every later stage of the dataset is planned to write placeholders.

    The results may be on disk, or in a fresh clone only in a report that git holds.
    """
    if plan.content:
        return
    key = plan.manifest.stem
    results = [*plan.root.glob(f"cache/{key}/cache.json"), *plan.root.glob("scores/*/*/about.json")]
    about = ((path.parent, json.loads(path.read_bytes())) for path in results)
    made = (folder for folder, values in about if values.get("data", values).get("source") == plan.source)
    if folder := next(chain(made, _reported(plan.root.name, key)), None):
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
