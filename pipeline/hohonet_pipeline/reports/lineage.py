"""lineage.json: all that a table's numbers came from. It lies beside them, so it goes wherever they go."""

from pathlib import Path
from typing import Any

from hohonet.files import sha256, write_json
from hohonet_pipeline.core.environment import environment_in
from hohonet_pipeline.core.places import FORMAT_VERSION, KEPT, RECORD
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.rows import Result, Row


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
