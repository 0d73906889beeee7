"""From raw files to a checked cache."""

from pathlib import Path
from typing import Any

from hohonet.data.checks import require_sound
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet_pipeline.core.environment import versions
from hohonet_pipeline.sources.location import open_source
from hohonet_pipeline.sources.manifest import read_manifest, verify
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    format: str
    source: str
    options: dict[str, Any]
    heights: tuple[int, ...]
    check: bool
    homes: Homes | None  # if it is synthetic
    raw: Path
    memo: Path
    manifest: Path
    cache: Path


def run(plan: Plan) -> None:
    manifest = read_manifest(plan.manifest)
    source = _verified_source(plan, manifest)
    provenance = {"subset": manifest.get("subset"), "source_sha256": manifest["sha256"], "environment": versions()}
    provenance |= {"source": manifest["source"]} if "source" in manifest else {}
    prepare(
        plan.format,
        source,
        plan.cache,
        plan.heights,
        options=plan.options,
        provenance=provenance,
        check=require_sound if plan.check else None,
        code=plan.identity,
        keep_from_git=False,  # git ignores all of data/
    )


def _verified_source(plan: Plan, manifest: dict[str, Any]) -> Source:
    """DVC restores a manifest even when its data is gone. Synthetic homes can then be made again."""
    if plan.homes is None:
        source = open_source(Path(), plan.source)
        verify(source, manifest, plan.memo)
        return source
    try:
        verify(Source(plan.raw), manifest, memo=None)
    except HohonetError:
        generate(plan.format, plan.raw, plan.homes)
        verify(Source(plan.raw), manifest, memo=None)
    return Source(plan.raw)
