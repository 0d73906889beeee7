"""Every stage's plan, from the parameters."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet.tasks import task_module
from hohonet.tasks.summary import make_summary
from hohonet_pipeline.config.schema import Scoring
from hohonet_pipeline.config.study import Study, pick
from hohonet_pipeline.config.tables import Table
from hohonet_pipeline.core import fingerprints
from hohonet_pipeline.core.places import RECORD, Places
from hohonet_pipeline.core.workspace import is_workspace, require_own_code
from hohonet_pipeline.reports.rows import Row
from hohonet_pipeline.resolve.datasets import plan_dataset, titles_among
from hohonet_pipeline.resolve.experiments import plan_experiment
from hohonet_pipeline.resolve.plans import Envelope, not_run, planned
from hohonet_pipeline.resolve.rows import PlannedRow, plan_row
from hohonet_pipeline.stages import figures, report, speed, table
from hohonet_pipeline.stages.reads import with_noted
from hohonet_pipeline.stages.store import Store

MAIN_REPORT = "main"


class Planner:
    def __init__(self, study: Study) -> None:
        self.study, self.places = study, Places(study.name)
        self.datasets = {key: plan_dataset(key, entry, self.places) for key, entry in study.datasets.items()}
        self.experiments = {
            key: plan_experiment(key, study, self.datasets[entry.data], self.places)
            for key, entry in study.experiments.items()
        }
        self.trained_as = {key: key for key in study.experiments} | {k: r.experiment for k, r in study.reuses.items()}
        self.rows = {key: self._row(key, entry) for key, entry in study.rows.items()}

    def plans(self) -> dict[Path, Envelope]:
        return {self.places.plan(stage, key): plan for stage, key, plan in self._plans()}

    def _plans(self) -> Iterator[tuple[str, str, Envelope]]:
        parameters = self.study.parameters
        for key, dataset in self.datasets.items():
            yield from ((stage, key, plan) for stage, plan in dataset.plans.items())
        yield from (("train", key, experiment.plan) for key, experiment in self.experiments.items())
        yield from (("score", key, row.plan) for key, row in self.rows.items())
        yield from (("speed", key, self._speed(key)) for key in parameters.timed)
        yield from (("table", key, self._table(key)) for key in parameters.tables)
        yield from (("figures", key, self._figures(key)) for key in parameters.figures)
        yield from (("report", key, self._report(key)) for key in parameters.reports)

    def _row(self, key: str, entry: Scoring) -> PlannedRow:
        beside = {row.data: self.datasets[row.data] for row in self.study.rows.values() if row.table == entry.table}
        data = replace(self.datasets[entry.data], title=titles_among(beside)[entry.data])
        return plan_row(key, entry, self.experiments[self.trained_as[key]], data, self.study, self.places)

    def _rows_of(self, key: str) -> list[Row]:
        return [planned_row.row for planned_row in self.rows.values() if planned_row.table == key]

    def _speed(self, key: str) -> Envelope:
        rows = [row for row in self._rows_of(key) if not row.not_run and row.kind in ("trained", "weights")]
        if not rows:
            return not_run("none of its networks is run", self.places.speed(key))
        code = [module for row in rows for module in self.experiments[row.experiment].config.modules_used()]
        models = {row.key: row.model for row in rows}
        return planned(
            speed.Plan(models=models, rounds=self.study.profile.timing_rounds, out=self.places.speed(key)), code
        )

    def _table(self, key: str) -> Envelope:
        settings, rows = self.study.tables[key], self._rows_of(key)
        folds = [fold for row in rows for fold in self.experiments[row.experiment].settings.folds]
        _check_table(settings, rows, folds, f"tables.{key}")
        plan = table.Plan(
            name=key,
            profile=self.study.name,
            table=settings,
            rows=tuple(rows),
            as_published=self.study.profile.as_published,
            speed=self.places.speed(key) if key in self.study.parameters.timed else None,
            out=self.places.part(settings.report, key),
            metrics=self.places.metrics(key),
        )
        return planned(plan, [task_module(settings.task, "metrics")])

    def _figures(self, key: str) -> Envelope:
        dataset = self.datasets[key]
        cache = None if dataset.absent else self.places.cache(key)
        return planned(figures.Plan(cache=cache, out=self.places.part(MAIN_REPORT, f"figures-{key}")))

    def _report(self, key: str) -> Envelope:
        settings, places = self.study.parameters.reports[key], self.places
        datasets = {
            name: data for name, data in self.datasets.items() if data.settings.report == key and not data.absent
        }
        figure_keys = self.study.parameters.figures if key == MAIN_REPORT else ()
        parts = {places.part(key, f"figures-{name}"): self.datasets[name] for name in figure_keys}
        parts |= {places.part(key, f"data-{name}"): data for name, data in datasets.items()}
        plan = report.Plan(
            title=settings.title,
            profile=self.study.name,
            tables=tuple(places.part(key, name) for name, entry in self.study.tables.items() if entry.report == key),
            figures=tuple(places.part(key, f"figures-{name}") for name in figure_keys),
            datasets={title: places.part(key, f"data-{name}") for name, title in titles_among(datasets).items()},
            real_parts=tuple(
                part for part, data in parts.items() if data.settings.origin == "real" and not data.absent
            ),
            lists_published=key == MAIN_REPORT,
            out=places.report(settings.suffix),
        )
        return planned(plan)


def _check_table(settings: Table, rows: list[Row], folds: list[str], where: str) -> None:
    if not rows:
        raise HohonetError(f"{where} has no rows; name it as an experiment's `table`")
    summary = make_summary(settings.task)
    summary.check_protocols(settings.protocols)
    for view in settings.views:
        for name in filter(None, [*view.metrics, settings.ranked_by]):
            pick({metric.name: metric for metric in summary.metrics}, name, "metric", where)
        for name in view.strata:
            pick(dict.fromkeys([*summary.stratum_names(), *folds]), name, "stratum", where)
    for name in (*(settings.advantage or ()), *(settings.galleries or ())):
        pick({row.key: row for row in rows}, name, "row", where)
    if settings.advantage and settings.task != "depth":
        raise HohonetError(f"{where}.advantage compares depth maps, and this table's task is {settings.task}")
    names = [(row.dataset, row.label, protocol) for row in rows for protocol in row.protocols]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise HohonetError(f"{where} has two rows called '{twice[1]}' on {twice[0]}")


def write_plans() -> tuple[dict[Path, Envelope], list[Path]]:
    """Returns the plans by their files, and the given weights and predictions that were read for them."""
    if is_workspace(Path()):
        require_own_code(Path())
    fingerprints.forget()
    planner = Planner(Study())
    plans, places = planner.plans(), planner.places
    for path, plan in plans.items():
        if "code" in plan:
            plan["code"] = with_noted(f"{path.parent.name}/{path.stem}", plan["code"])
        write_json(path, plan)
    _remove_orphans(planner)
    for key in planner.experiments:  # before DVC deletes the outputs of any that this makes stale
        Store(places.store(key)).take_in(places.trained(key)["models"], places.trained(key)["runs"])
    idle = sum("not_run" in plan for plan in plans.values())
    print(f"Planned {len(plans)} stages of the {planner.study.name} profile; {idle} have nothing to run on.")
    return plans, [path for experiment in planner.experiments.values() for path in experiment.given]


def _remove_orphans(planner: Planner) -> None:
    """A row or a table that was renamed or moved would stay among its old table's or report's inputs."""
    places, tables = planner.places, planner.study.tables
    wanted = {planned.row.scores for planned in planner.rows.values()}
    wanted |= {places.part(table.report, key) for key, table in tables.items()}
    scores = [folder for folder in places.root.glob("scores/*/*") if folder.is_dir()]
    for folder in {*scores, *(record.parent for record in places.root.glob(f"parts/*/*/{RECORD}"))} - wanted:
        shutil.rmtree(folder)
