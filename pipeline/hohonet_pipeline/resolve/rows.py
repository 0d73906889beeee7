"""Planning each row of a table: how it is scored, whether its splits overlap its training's, and what the table says.

Only names are compared here. The score stage compares the pictures and houses themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from hohonet.data.cache import EVERY_SPLIT
from hohonet.datasets import dataset_named
from hohonet.errors import HohonetError
from hohonet.tasks import task_module
from hohonet.tasks.scorer import scorer_class
from hohonet.tasks.summary import make_summary
from hohonet_pipeline.config.schema import Dataset, Reuse, Scoring
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.reports.rows import Row
from hohonet_pipeline.resolve.datasets import PlannedDataset
from hohonet_pipeline.resolve.experiments import PlannedExperiment
from hohonet_pipeline.resolve.plans import PlanFile, not_run, planned
from hohonet_pipeline.stages import rescore, score
from hohonet_pipeline.stages.score import ADVICE


def is_same_data(first: Dataset, second: Dataset) -> bool:
    """Whether two entries of `datasets` read one source in one way, and so have the same splits."""

    def identity(dataset: Dataset) -> tuple[object, ...]:
        source = dataset.homes if dataset.origin == "synthetic" else dataset.source or dataset.format
        return dataset.format, dataset.origin, source, dataset.options

    return identity(first) == identity(second)


def refuse_shared_splits(key: str, dataset: str, trained: Sequence[str], scored: Sequence[str]) -> None:
    """Raise if a split that is scored shares houses with one that is trained on. Both are of the format `dataset`."""
    overlaps = dataset_named(dataset).overlaps
    for ours, theirs in product(trained, scored):
        whole = EVERY_SPLIT in (ours.rpartition("/")[2], theirs.rpartition("/")[2])
        if whole or overlaps.get(ours, {ours}) & overlaps.get(theirs, {theirs}):
            how = "" if ours == theirs else f", which shares houses with {theirs}"
            raise HohonetError(f"{key} would be scored on {theirs}, and its model is trained on {ours}{how}. {ADVICE}")


@dataclass(frozen=True)
class PlannedRow:
    table: str
    row: Row
    plan: PlanFile


def plan_row(
    key: str, entry: Scoring, experiment: PlannedExperiment, data: PlannedDataset, study: Study, places: Places
) -> PlannedRow:
    table, settings, config = study.tables[entry.table], experiment.settings, experiment.config
    name = entry.experiment if isinstance(entry, Reuse) else key
    protocols = tuple(make_summary(table.task).check_protocols(entry.protocols or table.protocols))
    if not set(protocols) & set(table.protocols):
        raise HohonetError(f"{key} would not appear in {entry.table}, which shows only {', '.join(table.protocols)}")
    scorer, absent, out = scorer_class(table.task), experiment.absent or data.absent, places.scores(entry.table, key)
    try:
        scorer.check(config, protocols, entry.align)
    except HohonetError as error:
        raise HohonetError(f"{key}, in {entry.table}: {error}") from None
    if not absent and config.height > max(data.settings.heights):
        raise HohonetError(f"{key} works at a height of {config.height}; add that to datasets.{entry.data}.heights")

    own_data = entry.data == settings.data
    is_given = bool(settings.weights or settings.predictions)
    scoring = (rescore if isinstance(entry, Reuse) else score).Plan(
        name=key,
        task=table.task,
        members=experiment.members,
        test_on=entry.test_on,
        by_fold=own_data,
        protocols=protocols,
        align=entry.align,
        predictions=experiment.predictions,
        cache=places.cache(entry.data),
        models=places.trained(name)["models"],
        runs=places.trained(name)["runs"],
        out=out,
        allow_overlap=entry.allow_overlap,
        trained_on=None if is_given else (places.cache(settings.data), settings.train_on),
    )
    same_data = own_data or (not absent and is_same_data(data.settings, study.datasets[settings.data]))
    for member in experiment.members if same_data and not is_given and not entry.allow_overlap else ():
        refuse_shared_splits(key, data.settings.format, member.splits(settings.train_on), scoring.splits(member))
    code = [task_module(table.task, "metrics")]
    code += [scorer.__module__] if experiment.predictions else [*scorer.modules_used(config), *config.modules_used()]
    kind = "predictions" if settings.predictions else "weights" if settings.weights else "trained"
    length = "steps" if settings.recipe.steps else "epochs"
    longer = f"{length}={10 * (settings.recipe.steps or settings.recipe.epochs)}"
    row = Row(
        key=key,
        label=entry.row,
        dataset=data.title,
        kind="blind" if config.is_baseline else kind,
        network=config.describe(),
        model=config.model_dump(mode="json"),
        protocols=protocols,
        align=entry.align,
        counts=settings.counts if study.profile.as_published and own_data else {},
        whole_dataset=data.settings.panoramas,
        all_folds={member.fold for member in experiment.members} >= set(settings.folds),
        guessed=settings.guessed if study.profile.as_published and kind == "trained" else "",
        note=entry.note,
        not_run=absent,
        longer=f"dvc exp run table@{entry.table} -S ++profiles.{study.name}.experiments.{name}.recipe.{longer}",
        experiment=name,
        data=entry.data,
        trained_on=settings.data,
        test_on=entry.test_on,
        scores=out,
        models=places.trained(name)["models"],
    )
    return PlannedRow(entry.table, row, not_run(absent, out) if absent else planned(scoring, code))
