"""A table's runs in MLflow: one for each training, one for each row, and one for the table."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from hohonet.files import digest
from hohonet.tasks.summary import OVERALL, Estimate
from hohonet_pipeline.core.environment import versions
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.rows import Result
from hohonet_pipeline.tracking.publishing import PARENT, Entry, Run, current_commit, publish_all

LEAK_TAG = "trained_on_test_data"


def publish_rows(table: Measured, profile: str) -> None:
    """Give each result its runs. Where folds or seeds are averaged, the row's is the parent of one run for each."""
    common = {"profile": profile, "commit": current_commit()}
    models = {key: dict(_model_entries(result, common)) for key, result in table.results.items()}
    rows = {key: _row_entry(table, result, models[key], common) for key, result in table.results.items()}
    entries = [entry for members in models.values() for entry in members.values()] + list(rows.values())
    entries += [child for key, row in rows.items() for child in _children(table, table.results[key], row.run)]
    logged = publish_all(entries)

    def names(entry: Entry) -> dict[str, str | None]:
        found = logged.get(entry.run.key)
        # MLflow chooses a run's id. Until it has, the key stands in: the run will have it as a tag.
        run_id = found.run_id if found else f"key:{entry.run.key}"
        return {"name": entry.run.name, "id": run_id, "key": entry.run.key, "model": found.model if found else None}

    for key, result in table.results.items():
        result.run = names(rows[key])
        result.model_runs = {member: names(entry) for member, entry in models[key].items()}


def table_run(table: Measured, profile: str, identity: str) -> Entry:
    rows = {f"row.{key}": str(result.run["key"]) for key, result in table.results.items()}
    tags = {"stage": "table", "table": table.name, "profile": profile, "commit": current_commit()} | versions()
    return Entry(Run(digest([identity, rows]), f"table {table.name}", tags=tags, ended=time.time()), links=rows)


def _model_entries(result: Result, common: dict[str, str]) -> Iterator[tuple[str, Entry]]:
    """Each member's training. Given weights have none, so a run is made to hold them."""
    row = result.row
    for member, checksum in result.about["checkpoints"].items() if row.kind != "predictions" else ():
        if member in result.trainings:
            run = Run(**result.trainings[member])
            run.tags = run.tags | {"profile": common["profile"]}
            if result.training_data:
                run.reads("training", result.training_data)
        else:
            tags = common | {"stage": "weights"}
            run = Run(digest(checksum), f"weights {row.experiment} {member}", {"model": row.model}, tags)
            run.ended = run.started
        path = row.models / f"{member}.safetensors"
        yield member, Entry(run, checkpoint=path if path.is_file() else None, sha256=checksum)


def _row_entry(table: Measured, result: Result, models: Mapping[str, Entry], common: dict[str, str]) -> Entry:
    row, training = result.row, next(iter(result.trainings.values()), {})
    metrics = {_metric_name(result, name[0], estimate): estimate.value for name, estimate in result.estimates.items()}
    metrics |= table.speed["rows"][row.key] if table.speed and table.is_timed(row) else {}
    tags = common | {"stage": "score", "table": table.name, "row": row.label, "dataset": row.dataset}
    tags |= {"data": result.data["content"], "source_sha256": result.data["source_sha256"]}
    tags |= {"synthetic": str(result.data["synthetic"]).lower()}
    is_known = result.is_leaked or (result.overlap and result.overlap.complete)
    tags |= {LEAK_TAG: str(result.is_leaked).lower() if is_known else "unknown"} | result.about["environment"]
    tags |= {f"checkpoint.{name}": checksum for name, checksum in result.about["checkpoints"].items()}
    params = training.get("params", {}) | {"model": row.model, "protocols": row.protocols, "align": row.align}
    key = digest([table.name, row.label, result.about, metrics])
    run = Run(key, f"{table.name} {row.key}: {table.marked(row.label, row)}", params, tags, metrics, ended=time.time())
    run.reads("evaluation", result.data)
    links = {f"training.{member}": entry.run.key for member, entry in models.items()}
    return Entry(run, {"gallery.jpg": row.scores / "gallery.jpg"}, links=links)


def _children(table: Measured, result: Result, parent: Run) -> Iterator[Entry]:
    members: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for protocol, scores in result.by_protocol() if len(result.about["checkpoints"]) > 1 else ():
        for member, part in scores.groupby(["fold", "seed"]):
            estimates = (estimate for estimate in table.summary.estimates(part) if estimate.stratum == OVERALL)
            members[member] |= {_metric_name(result, protocol, estimate): estimate.value for estimate in estimates}
    for (fold, seed), overall in members.items():
        name = " ".join(filter(None, [parent.name, fold, f"seed{seed}"]))
        run = Run(digest([parent.key, name]), name, {"fold": fold, "seed": int(seed)}, metrics=overall)
        run.ended, run.inputs, run.tags = run.started, parent.inputs, {LEAK_TAG: parent.tags[LEAK_TAG]}
        yield Entry(run, links={PARENT: parent.key})


def _metric_name(result: Result, protocol: str, estimate: Estimate) -> str:
    """Plainly `mae` for the row's first protocol, so that rows compare at a glance."""
    parts = [protocol] * (protocol != result.row.protocols[0]) + [estimate.stratum] * (estimate.stratum != OVERALL)
    return re.sub(r"[^\w./ -]", "_", "/".join([*parts, estimate.metric.name]).replace("+", " or more"))
