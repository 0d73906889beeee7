"""Every stage's plan, from the parameters."""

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
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.core.workspace import is_workspace, require_own_code
from hohonet_pipeline.reports.rows import Row
from hohonet_pipeline.resolve.datasets import plan_dataset, titles_among
from hohonet_pipeline.resolve.experiments import plan_experiment
from hohonet_pipeline.resolve.housekeeping import tidy_outputs
from hohonet_pipeline.resolve.plans import PlanFile, completed, not_run, planned
from hohonet_pipeline.resolve.rows import PlannedRow, plan_row
from hohonet_pipeline.stages import figures, log, publish, report, speed, table

MAIN_REPORT = "main"


class Planner:
    """Plans every stage of one profile, and so checks all of its settings. It writes nothing."""

    def __init__(self, study: Study) -> None:
        self.study, self.places = study, Places(study.name)
        self.datasets = {key: plan_dataset(key, entry, self.places) for key, entry in study.datasets.items()}
        self.experiments = {
            key: plan_experiment(key, study, self.datasets[entry.data], self.places)
            for key, entry in study.experiments.items()
        }
        self.trained_as = {key: key for key in study.experiments} | {k: r.experiment for k, r in study.reuses.items()}
        self.rows = {key: self._row(key, entry) for key, entry in study.rows.items()}

    def plans(self) -> dict[Path, PlanFile]:
        """By its file, each stage's plan, complete with the files that a plugin was seen to read."""
        return {self.places.plan(stage, key): completed(stage, key, plan) for stage, key, plan in self._plans()}

    def _plans(self) -> Iterator[tuple[str, str, PlanFile]]:
        parameters = self.study.parameters
        for key, dataset in self.datasets.items():
            yield from ((stage, key, plan) for stage, plan in dataset.plans.items())
        yield from (("train", key, experiment.plan) for key, experiment in self.experiments.items())
        yield from (("score", key, row.plan) for key, row in self.rows.items())
        yield from (("speed", key, self._speed(key)) for key in parameters.timed)
        yield from (("table", key, self._table(key)) for key in parameters.tables)
        yield from (("log", key, self._log(key)) for key in parameters.tables)
        yield from (("figures", key, self._figures(key)) for key in parameters.figures)
        yield from (("report", key, self._report(key)) for key in parameters.reports)
        yield from (("publish", key, self._publish(key)) for key in parameters.reports)

    def _row(self, key: str, entry: Scoring) -> PlannedRow:
        beside = {row.data: self.datasets[row.data] for row in self.study.rows.values() if row.table == entry.table}
        data = replace(self.datasets[entry.data], title=titles_among(beside)[entry.data])
        return plan_row(key, entry, self.experiments[self.trained_as[key]], data, self.study, self.places)

    def _rows_of(self, key: str) -> list[Row]:
        return [planned_row.row for planned_row in self.rows.values() if planned_row.table == key]

    def _speed(self, key: str) -> PlanFile:
        rows = [row for row in self._rows_of(key) if not row.not_run and row.kind in ("trained", "weights")]
        if not rows:
            return not_run("none of its networks is run", self.places.speed(key))
        code = [module for row in rows for module in self.experiments[row.experiment].config.modules_used()]
        models = {row.key: row.model for row in rows}
        return planned(
            speed.Plan(models=models, rounds=self.study.profile.timing_rounds, out=self.places.speed(key)), code
        )

    def _table(self, key: str) -> PlanFile:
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

    def _log(self, key: str) -> PlanFile:
        report = self.study.tables[key].report
        return planned(log.Plan(table=self.places.part(report, key), out=self.places.log(report, key)))

    def _publish(self, key: str) -> PlanFile:
        logs = tuple(self.places.log(key, name) for name in self._tables_of(key))
        folder = self.places.report(self.study.parameters.reports[key].suffix)
        return planned(publish.Plan(profile=self.study.name, report=folder, logs=logs))

    def _tables_of(self, report: str) -> list[str]:
        return [name for name, entry in self.study.tables.items() if entry.report == report]

    def _figures(self, key: str) -> PlanFile:
        dataset = self.datasets[key]
        cache = None if dataset.absent else self.places.cache(key)
        return planned(figures.Plan(cache=cache, out=self.places.part(MAIN_REPORT, f"figures-{key}")))

    def _report(self, key: str) -> PlanFile:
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
            tables={places.part(key, name): places.log(key, name) for name in self._tables_of(key)},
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


def write_plans() -> tuple[dict[Path, PlanFile], list[Path]]:
    """Write the present profile's plans. Returns them by file, and the given weights and predictions that they read."""
    if is_workspace(Path()):
        require_own_code(Path())
    fingerprints.forget()
    planner = Planner(Study())
    plans = planner.plans()
    for path, plan in plans.items():
        write_json(path, plan)
    rows = [planned.row.scores for planned in planner.rows.values()]
    tables = {key: table.report for key, table in planner.study.tables.items()}
    tidy_outputs(planner.places, planner.experiments, rows, tables)
    unplanned = sum("not_run" in plan for plan in plans.values())
    print(f"Planned {len(plans)} stages of the {planner.study.name} profile; {unplanned} have nothing to run on.")
    return plans, [path for experiment in planner.experiments.values() for path in experiment.given]
