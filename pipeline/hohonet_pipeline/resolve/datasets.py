"""Planning the stages of each dataset: source, prepare and describe."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hohonet.data.reader import make_reader, reader_module
from hohonet.data.synthetic.generate import Homes, writer_module
from hohonet_pipeline.config.schema import Dataset
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.plans import Envelope, not_run, planned
from hohonet_pipeline.sources.manifest import read_manifest
from hohonet_pipeline.sources.state import fingerprint, is_here
from hohonet_pipeline.stages import absent as absent_source
from hohonet_pipeline.stages import describe, generate, locate, prepare


@dataclass(frozen=True)
class PlannedDataset:
    settings: Dataset
    title: str
    absent: str | None  # why nothing can be run on it
    plans: dict[str, Envelope]


def plan_dataset(key: str, dataset: Dataset, places: Places) -> PlannedDataset:
    reader, source = make_reader(dataset.format, dataset.options), dataset.source or dataset.format
    title = f"Synthetic {reader.title}" if dataset.origin == "synthetic" else reader.title
    manifest, cache, report = places.manifest(key), places.cache(key), places.part(dataset.report, f"data-{key}")
    homes = Homes.parse(dataset.homes or {}, f"datasets.{key}.homes") if dataset.origin == "synthetic" else None
    writer, absent = [writer_module(dataset.format)] if homes else [], None
    if homes:
        origin = planned(
            generate.Plan(format=dataset.format, homes=homes, raw=places.raw(key), manifest=manifest), writer
        )
    elif dataset.origin == "real":
        plan = _real_source(key, source, places)
        origin = planned(plan)
        absent = (
            f"{source} is not in local/sources.yaml"
            if isinstance(plan, absent_source.Plan) and not plan.content
            else None
        )
    else:
        absent = f"this profile has no {key}"
        origin = not_run(absent, manifest)
    if absent:
        idle = {"prepare": not_run(absent, cache), "describe": not_run(absent, report)}
        return PlannedDataset(dataset, title, absent, {"source": origin} | idle)

    preparation = prepare.Plan(
        format=dataset.format,
        source=source,
        options=dataset.options,
        heights=dataset.heights,
        check=dataset.check,
        homes=homes,
        raw=places.raw(key),
        memo=places.memo(source),
        manifest=manifest,
        cache=cache,
    )
    plans = {
        "source": origin,
        "prepare": planned(preparation, [reader_module(dataset.format), *writer]),
        "describe": planned(describe.Plan(cache=cache, out=report)),
    }
    return PlannedDataset(dataset, title, None, plans)


def titles_among(datasets: Mapping[str, PlannedDataset]) -> dict[str, str]:
    """Rows are grouped and compared by their dataset's title, so two of one format are told apart by their keys."""
    titles = Counter(dataset.title for dataset in datasets.values())
    return {
        key: f"{dataset.title} ({key})"
        if titles[dataset.title] > 1 and key != dataset.settings.format
        else dataset.title
        for key, dataset in datasets.items()
    }


def _real_source(key: str, source: str, places: Places) -> locate.Plan | absent_source.Plan:
    """Only this stage knows whether the data is on this machine. The others are planned alike in every clone."""
    manifest = places.manifest(key)
    known = found if (found := read_manifest(manifest)).get("source") == source else {}
    settings = fingerprint(Path(), source)
    if settings and (is_here(Path(), source) or not known):
        return locate.Plan(source=source, settings=settings, memo=places.memo(source), manifest=manifest)
    if known:
        print(f"{source} is not on this machine, so the results of {key} stay as they are.")
    plan = absent_source.Plan(source=source, content=known, manifest=manifest, root=places.root)
    absent_source.refuse_to_lose_results(plan)
    return plan
