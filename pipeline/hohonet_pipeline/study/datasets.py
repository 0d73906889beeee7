"""Planning the stages of each dataset: source, prepare and describe."""

from dataclasses import dataclass
from pathlib import Path

from hohonet.data.reader import make_reader, reader_module
from hohonet.data.synthetic.generate import Homes, writer_module
from hohonet_pipeline import sources
from hohonet_pipeline.stages import describe, generate, locate, prepare
from hohonet_pipeline.study.envelope import Envelope, not_run, planned
from hohonet_pipeline.study.places import Places
from hohonet_pipeline.study.schema import Dataset


@dataclass(frozen=True)
class PlannedDataset:
    settings: Dataset
    title: str
    absent: str | None  # why nothing can be run on it
    plans: dict[str, Envelope]


def plan_dataset(key: str, dataset: Dataset, places: Places) -> PlannedDataset:
    reader, source = make_reader(dataset.format, dataset.options), dataset.source or dataset.format
    manifest, cache, report = places.manifest(key), places.cache(key), places.part(dataset.report, f"data-{key}")
    homes = Homes.parse(dataset.homes or {}, f"datasets.{key}.homes") if dataset.origin == "synthetic" else None
    settings = sources.fingerprint(Path(), source) if dataset.origin == "real" else None
    if homes:
        writer = [writer_module(dataset.format)]
        origin = planned(
            generate.Plan(format=dataset.format, homes=homes, raw=places.raw(key), manifest=manifest), writer
        )
    elif settings:
        writer = []
        origin = planned(locate.Plan(source=source, settings=settings, memo=places.memo(source), manifest=manifest))
    else:
        reason = f"{source} is not in local/sources.yaml" if dataset.origin == "real" else f"this profile has no {key}"
        outputs = {"source": manifest, "prepare": cache, "describe": report}
        return PlannedDataset(
            dataset, reader.title, reason, {stage: not_run(reason, o) for stage, o in outputs.items()}
        )

    preparation = prepare.Plan(
        format=dataset.format,
        source=source,
        options=dataset.options,
        heights=dataset.heights,
        check=dataset.check,
        homes=homes,
        subset=None if homes else sources.subset_description(Path(), source),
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
    return PlannedDataset(dataset, reader.title, None, plans)
