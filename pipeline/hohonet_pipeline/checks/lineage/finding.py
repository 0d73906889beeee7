"""Finding a table's record, and in it the rows and cells that were asked for."""

import csv
import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hohonet.errors import HohonetError
from hohonet.files import check_version
from hohonet.settings import unknown
from hohonet_pipeline.core.places import FORMAT_VERSION, RECORD, Places
from hohonet_pipeline.core.yaml_text import parse_yaml
from hohonet_pipeline.tracking.ids import RunIds

PARAMS = Path("params.yaml")
NUMBERS = {"value": float, "low": float, "high": float, "n": int}
Values = dict[str, Any]


@dataclass(frozen=True)
class Query:
    table: str
    row: str
    dataset: str | None = None
    protocol: str | None = None
    stratum: str | None = None
    metric: str | None = None


@dataclass(frozen=True)
class Traced:
    """One row of `lineage.json`, with those of its measured cells that were asked for."""

    folder: Path
    table: Values
    row: Values
    cells: list[Values]

    @property
    def places(self) -> Places:
        return Places(self.table["profile"])

    @property
    def has_speeds(self) -> bool:
        return any(cell["protocol"] == "forward-pass" for cell in self.cells)

    @property
    def has_scores(self) -> bool:
        return any(cell["protocol"] != "forward-pass" for cell in self.cells)


def current_profile() -> str:
    if not PARAMS.is_file():
        raise HohonetError(f"there is no {PARAMS} here; run this in the pipeline's folder")
    parameters = parse_yaml(PARAMS.read_bytes(), PARAMS)
    if not isinstance(parameters, dict) or "profile" not in parameters:
        raise HohonetError(f"{PARAMS} names no profile")
    return str(parameters["profile"])


def records(profile: str) -> list[tuple[Path, Values]]:
    """Those of the tables' own stages, then the reports' copies. A report in git needs no `dvc pull`."""
    paths = [*sorted(Places(profile).root.glob(f"parts/*/*/{RECORD}")), *sorted(Path("reports").glob(f"*/*/{RECORD}"))]
    found = [(path.parent, _ids(path.parent).in_record(_read(path))) for path in paths]
    return [(folder, record) for folder, record in found if record["profile"] == profile]


def trace(query: Query, profile: str) -> list[Traced]:
    """Several rows, if several have that label."""
    tables = records(profile)
    if not tables:
        raise HohonetError(f"no table of the {profile} profile is here. Run `dvc pull` or `hohonet run`")
    folder, table = next((item for item in tables if _plain(item[1]["table"]) == _plain(query.table)), (Path(), {}))
    if not table:
        mistake = unknown("table", query.table, {record["table"] for _, record in tables})
        raise HohonetError(f"{mistake} (only tables that have been built or pulled are known)")
    lines = [line for line in _lines(folder) if line["table"] == table["table"]]
    rows = _rows(query, table, lines)
    cells = [line for line in lines if line["value"] and line["run_id"] in {row["run"]["id"] for row in rows}]
    for column in ("protocol", "stratum", "metric"):
        if wanted := getattr(query, column):
            _require(column, wanted, [cell[column] for cell in cells])
            cells = [cell for cell in cells if _plain(cell[column]) == _plain(wanted)]
    found = [Traced(folder, table, row, [_cell(c) for c in cells if c["run_id"] == row["run"]["id"]]) for row in rows]
    if not cells:
        raise HohonetError(f"{query.row} has no measured cell in {table['table']}")
    return [traced for traced in found if traced.cells]


def _rows(query: Query, table: Values, lines: list[Values]) -> list[Values]:
    wanted, rows = _plain(query.row), table["rows"]
    by_label = [row for row in rows if _plain(row["label"]) == wanted]
    by_key = [row for row in rows if _plain(row["key"]) == wanted]
    # A label as it is printed comes first: in one table it may be another row's key.
    found = by_label if any(row["label"] == query.row for row in by_label) else by_key or by_label
    if not found:
        if any(_plain(line["row"]) == wanted for line in lines):
            raise HohonetError(f"{query.row} was not measured: its numbers in {table['table']} are the paper's")
        _require("row", query.row, [row[name] for row in rows for name in ("key", "label")])
    if query.dataset:
        _require("dataset", query.dataset, [name for row in found for name in _dataset_names(row)])
        titled = [row for row in found if _plain(query.dataset) == _plain(row["dataset"])]
        found = titled or [row for row in found if _plain(query.dataset) in map(_plain, _dataset_names(row))]
    if all(row["not_run"] for row in found):
        raise HohonetError(f"{query.row} was not run: {found[0]['not_run']}")
    return [row for row in found if not row["not_run"]]


def _dataset_names(row: Values) -> list[str]:
    keys = [] if row["not_run"] else [row["scored_on"]["key"]]
    return [row["dataset"], row["dataset"].removeprefix("Synthetic "), *keys]


def _require(kind: str, wanted: str, known: Iterable[str]) -> None:
    names = {_plain(name) for name in known}
    if _plain(wanted) not in names:
        raise HohonetError(unknown(kind, wanted, names))


def _plain(name: str) -> str:
    """As it may be typed: `led2-net` for LED²-Net, and with or without the `'` that results.csv puts before `=`."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("'")


def _ids(folder: Path) -> RunIds:
    """Of a table's own folder. A report's copy holds its ids already."""
    return RunIds(Places(folder.parts[1]).log(*folder.parts[-2:]) if folder.parts[0] == "data" else None)


def _read(path: Path) -> Values:
    try:
        record: Values = json.loads(path.read_bytes())
    except ValueError:
        raise HohonetError(f"{path} is damaged; `dvc checkout` or `hohonet run` restores it") from None
    check_version(record, FORMAT_VERSION, path)
    return record


def _lines(folder: Path) -> list[Values]:
    """A report has one results.csv for all its tables."""
    path = folder / "results.csv" if (folder / "results.csv").is_file() else folder.parent / "results.csv"
    ids = _ids(folder)
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        if not {"table", "row", "run_id", *NUMBERS} <= set(reader.fieldnames or ()):
            raise HohonetError(f"{path} is not as the pipeline wrote it; `hohonet run` restores it")
        return [line | {"run_id": ids.in_text(line["run_id"] or "")} for line in reader]


def _cell(line: Values) -> Values:
    names = {name: line[name] for name in ("protocol", "stratum", "metric", "unit", "status")}
    return names | {name: kind(line[name]) if line[name] else None for name, kind in NUMBERS.items()}
