"""Where a table's numbers came from: its runs for MLflow, and the lineage.json that lies beside the numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hohonet.files import digest, sha256, write_json
from hohonet.tasks.summary import OVERALL, Estimate
from hohonet_pipeline.core.environment import environment_in
from hohonet_pipeline.core.places import FORMAT_VERSION, KEPT, RECORD
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.rows import Result, Row
from hohonet_pipeline.tracking.ids import stand_in
from hohonet_pipeline.tracking.runs import PARENT, Entry, Run

LEAK_TAG = "trained_on_test_data"


def describe_runs(table: Measured, profile: str, identity: str) -> list[Entry]:
    """Each run after those that it links to, and the table's last. It also tells each result the names of its runs.

    Where folds or seeds are averaged, the row's run is the parent of one for each. Only trainings have a time yet.
    """
    common = {"profile": profile}
    models = {key: dict(_model_entries(result, common)) for key, result in table.results.items()}
    rows = {key: _row_entry(table, result, models[key], common) for key, result in table.results.items()}
    entries = [entry for members in models.values() for entry in members.values()] + list(rows.values())
    entries += [child for key, row in rows.items() for child in _children(table, table.results[key], row.run)]
    for key, result in table.results.items():
        result.run = _names(rows[key].run)
        result.model_runs = {member: _names(entry.run) for member, entry in models[key].items()}
    links, tags = {f"row.{key}": row.run.key for key, row in rows.items()}, {"stage": "table", "table": table.name}
    whole = Entry(Run(digest([identity, links]), f"table {table.name}", tags=tags | common, started=0), links=links)
    return [*entries, whole] if entries else []


def _names(run: Run) -> dict[str, str | None]:
    return {"name": run.name, "id": stand_in(run.key), "key": run.key, "model": None}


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
            run = Run(digest(checksum), f"weights {row.experiment} {member}", {"model": row.model}, tags, started=0)
        path = row.models / f"{member}.safetensors"
        yield member, Entry(run, checkpoint=path, sha256=checksum)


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
    run = Run(key, f"{table.name} {row.key}: {table.marked(row.label, row)}", params, tags, metrics, started=0)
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
        run = Run(digest([parent.key, name]), name, {"fold": fold, "seed": int(seed)}, metrics=overall, started=0)
        run.inputs, run.tags = parent.inputs, {LEAK_TAG: parent.tags[LEAK_TAG]}
        yield Entry(run, links={PARENT: parent.key})


def _metric_name(result: Result, protocol: str, estimate: Estimate) -> str:
    """Plainly `mae` for the row's first protocol, so that rows compare at a glance."""
    parts = [protocol] * (protocol != result.row.protocols[0]) + [estimate.stratum] * (estimate.stratum != OVERALL)
    return re.sub(r"[^\w./ -]", "_", "/".join([*parts, estimate.metric.name]).replace("+", " or more"))


def write_lineage(out: Path, table: Measured, profile: str) -> None:
    """Write the table's record. Its commit and its runs' ids are known only once it is logged."""
    speed = {name: value for name, value in (table.speed or {}).items() if name != "rows"}
    record = {"format_version": FORMAT_VERSION, "profile": profile, "table": table.name, "report": table.table.report}
    record |= {"commit": None, "rows": [_row(table, row, speed) for row in table.rows]}
    write_json(out / RECORD, record)


def _row(table: Measured, row: Row, speed: dict[str, Any]) -> dict[str, Any]:
    names = row.model_dump(include={"key", "label", "dataset", "kind", "experiment", "not_run"})
    if (result := table.results.get(row.key)) is None:
        return names
    training = next(iter(result.trainings.values()), {}).get("params", {})
    recipe = {name: value for name, value in training.get("recipe", {}).items() if name != "seed"}
    return names | {
        "run": {name: value for name, value in result.run.items() if name != "model"},
        "scores": _file(result.file),
        "overlap": result.overlap.describe() if result.overlap else None,
        "trained_on_test_data": result.is_leaked,
        "environment": result.about["environment"],
        "speed": _file(table.speed_file) | speed if table.speed_file and table.is_timed(row) else None,
        "members": [_member(result, name, checksum) for name, checksum in result.about["checkpoints"].items()],
        "parameters": {"model": row.model, "recipe": recipe, "test_on": row.test_on, "align": row.align},
        "scored_on": _data(row.data, result.data),
        "trained_on": _data(row.trained_on, result.training_data or {}) if result.trainings else None,
    }


def _member(result: Result, name: str, checksum: str) -> dict[str, Any]:
    """For saved predictions, the checksum is that of their folder's manifest."""
    training = result.trainings.get(name, {})
    tags = training.get("tags", {})
    path = None if result.row.kind == "predictions" else (result.row.models / f"{name}.safetensors").as_posix()
    return {
        "name": name,
        "path": path,
        "sha256": checksum,
        "run": result.model_runs.get(name),
        "commit": tags.get("commit"),
        "train_on": training.get("params", {}).get("train_on"),
        "samples": training.get("params", {}).get("samples"),
        "environment": environment_in(tags),
        "kept": [note for tag, note in tags.items() if tag.startswith(KEPT)],
    }


def _file(path: Path) -> dict[str, Any]:
    return {"path": path.as_posix(), "sha256": sha256(path)}


def _data(key: str, cache: dict[str, Any]) -> dict[str, Any]:
    return {"key": key} | {
        name: cache.get(name) for name in ("content", "source_sha256", "synthetic", "subset", "environment")
    }
