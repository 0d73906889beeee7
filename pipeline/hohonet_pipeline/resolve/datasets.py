"""Planning the stages of each dataset: source, prepare and describe."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hohonet import plugins
from hohonet.data.reader import DATASETS, make_reader, reader_module
from hohonet.data.synthetic.generate import Homes, writer_module
from hohonet.datasets import find_info
from hohonet_pipeline.config.schema import Dataset
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.plans import PlanFile, not_run, planned
from hohonet_pipeline.sources.manifest import read_manifest
from hohonet_pipeline.sources.state import fingerprint, is_here
from hohonet_pipeline.stages import describe, prepare
from hohonet_pipeline.stages.source import Plan as SourcePlan
from hohonet_pipeline.stages.source import refuse_to_lose_results


@dataclass(frozen=True)
class PlannedDataset:
    settings: Dataset
    title: str
    absent: str | None  # why nothing can be run on it
    plans: dict[str, PlanFile]


def plan_dataset(key: str, dataset: Dataset, places: Places) -> PlannedDataset:
    reader, source = make_reader(dataset.format, dataset.options), dataset.source or dataset.format
    title = f"Synthetic {reader.title}" if dataset.origin == "synthetic" else reader.title
    manifest, cache, report = places.manifest(key), places.cache(key), places.part(dataset.report, f"data-{key}")
    homes = Homes.parse(dataset.homes or {}, f"datasets.{key}.homes") if dataset.origin == "synthetic" else None
    writer, absent = [writer_module(dataset.format)] if homes else [], None
    finding = SourcePlan(source=source, raw=places.raw(key), memo=places.memo(source), manifest=manifest)
    if homes:
        origin = planned(finding.model_copy(update={"source": dataset.format, "homes": homes}), writer)
    elif dataset.origin == "real":
        origin = planned(finding := _real_source(finding), _info_module(source))
        absent = None if finding.settings or finding.content else f"{source} is not in local/sources.yaml"
    else:
        absent = f"this profile has no {key}"
        origin = not_run(absent, manifest)
    if absent:
        unmade = {"prepare": not_run(absent, cache), "describe": not_run(absent, report)}
        return PlannedDataset(dataset, title, absent, {"source": origin} | unmade)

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
        "describe": planned(describe.Plan(cache=cache, out=report), _info_module(dataset.format)),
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


def _info_module(name: str) -> list[str]:
    """The module that holds the dataset's `INFO`, if any does. It is found by name, so no import leads to it."""
    return [plugins.module_name(DATASETS, name, "dataset")] if find_info(name) else []


def _real_source(plan: SourcePlan) -> SourcePlan:
    """Only this stage knows whether the data is on this machine. The others are planned alike in every clone."""
    known = found if (found := read_manifest(plan.manifest)).get("source") == plan.source else {}
    settings = fingerprint(Path(), plan.source)
    if settings and (is_here(Path(), plan.source) or not known):
        return plan.model_copy(update={"settings": settings})
    if known:
        print(f"{plan.source} is not on this machine, so the results of {plan.manifest.stem} stay as they are.")
    refuse_to_lose_results(plan := plan.model_copy(update={"content": known}))
    return plan
