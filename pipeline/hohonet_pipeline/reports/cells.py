"""A table's cells: ours, the published ones, and both as results.csv."""

import csv
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from hohonet.files import write_text
from hohonet.tasks.summary import OVERALL, Comparison, Metric, compare, make_summary
from hohonet_pipeline.config.tables import Table, View
from hohonet_pipeline.reports.rows import Result, Row

# table, row, dataset, protocol, stratum, metric
CellName = tuple[str, str, str, str, str, str]

NOT_RUN, NO_SAMPLES, QUOTED, UNDERTRAINED = "not run", "no samples", "published", "undertrained"
LEAKED = "trained on test data"
SPEEDS = (Metric("fps", "FPS", "1/s", True), Metric("tuned_fps", "Tuned FPS", "1/s", True))
FORWARD_PASS = "forward-pass"


@cache
def published() -> dict[CellName, float]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        _, *lines = csv.reader(file)
    return {(a, b, c, d, e, f): float(value) for a, b, c, d, e, f, value in lines}


def published_rows(table: str) -> list[str]:
    """In the paper's order."""
    return list(dict.fromkeys(row for name, row, *_ in published() if name == table))


@dataclass(frozen=True)
class Cell:
    table: str
    row: str
    dataset: str
    protocol: str
    stratum: str
    metric: str
    unit: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int | None = None
    status: str = NOT_RUN
    published: float = math.nan
    run_id: str = ""

    @property
    def is_leaked(self) -> bool:
        return LEAKED in self.status.split("; ")


class Measured:
    """A table with whatever its rows have been scored on. It is a pure function of those scores."""

    def __init__(self, name: str, table: Table, rows: Sequence[Row], as_published: bool, speed: Path | None) -> None:
        self.name, self.table, self.as_published = name, table, as_published
        self.summary = make_summary(table.task)
        self.metrics = {metric.name: metric for metric in (*self.summary.metrics, *SPEEDS)}
        papers, datasets = published_rows(name), list(dict.fromkeys(row.dataset for row in rows))

        def place(row: Row) -> tuple[int, bool, int]:
            return datasets.index(row.dataset), row.kind == "blind", [*papers, row.label].index(row.label)

        self.rows = sorted(rows, key=place)
        self.results = {row.key: Result(row, self.summary) for row in self.rows if not row.not_run}
        self.speed_file = speed
        self.speed: dict[str, Any] | None = json.loads(speed.read_bytes()) if speed else None
        # With no result there is nothing that a published number could be mistaken for.
        self.quotes = as_published and all(result.is_comparable for result in self.results.values())

    @property
    def headline(self) -> Metric:
        """The metric by which rows are compared."""
        return self.metrics[self.table.ranked_by or self.table.views[0].metrics[0]]

    def compare(self, first: Result, second: Result, protocol: str) -> Comparison | None:
        """None if either lacks the score, or was trained on test data: such a row is neither ranked nor tested."""
        name = (protocol, OVERALL, self.headline.name)
        known = all(name in result.estimates and not result.is_leaked for result in (first, second))
        return compare(first.estimates[name], second.estimates[name]) if known else None

    def shared_protocol(self, first: Result, second: Result) -> str | None:
        """The first under which the two can be compared."""
        return next((protocol for protocol in first.row.protocols if self.compare(first, second, protocol)), None)

    def name_of(self, row: Row) -> str:
        """Its label, with its dataset if the table has several."""
        several = any(other.dataset != row.dataset for other in self.rows)
        return self.marked(f"{row.label} on {row.dataset}" if several else row.label, row)

    def marked(self, name: str, row: Row) -> str:
        """For wherever a row's result is shown without its status."""
        return f"{name} ({LEAKED})" if row.key in self.results and self.results[row.key].is_leaked else name

    def blind_for(self, result: Result) -> Result | None:
        blinds = (other for other in self.results.values() if other.row.kind == "blind" and not other.is_leaked)
        return next((blind for blind in blinds if blind.row.dataset == result.row.dataset), None)

    @cached_property
    def undertrained(self) -> set[str]:
        """The trained rows that do not clearly beat the image-blind one, under the first protocol that they share."""
        keys = set()
        for key, result in self.results.items():
            if result.row.kind == "trained" and (blind := self.blind_for(result)):
                test = self.compare(result, blind, self.shared_protocol(result, blind) or "")
                if test and not (test.better or (math.isnan(test.low) and test.gain > 0)):
                    keys.add(key)
        return keys

    def cell(self, row: Row, protocol: str, stratum: str, metric: str) -> Cell:
        name = (self.name, row.label, row.dataset, protocol, stratum, metric)
        unit, result = self.metrics[metric].unit, self.results.get(row.key)
        comparable = self.as_published and (result.is_comparable if result else self.quotes)
        paper = published().get(name, math.nan) if comparable else math.nan
        if result is None:
            return Cell(*name, unit, published=paper)
        if protocol == FORWARD_PASS:
            assert self.speed is not None
            value = self.speed["rows"][row.key][metric]
            return Cell(
                *name, unit, value, n=self.speed["rounds"], status="measured", published=paper, run_id=result.run_id
            )
        if (estimate := result.estimates.get((protocol, stratum, metric))) is None:
            status = NOT_RUN if stratum.startswith("fold") else NO_SAMPLES
            return Cell(*name, unit, n=0, status=status, published=paper)
        status = "; ".join(["measured", *self.marks(result, protocol)])
        return Cell(*name, unit, estimate.value, *estimate.interval, estimate.n, status, paper, result.run_id)

    def marks(self, result: Result, protocol: str) -> list[str]:
        row = result.row
        marks = {
            LEAKED: result.is_leaked,
            UNDERTRAINED: row.key in self.undertrained,
            "given weights": row.kind == "weights",
            "saved predictions": row.kind == "predictions",
            "guessed recipe": bool(row.guessed),
            "other count": bool(result.count_differences(protocol)),
            "some folds": not row.all_folds,
            "subset": bool(result.subset),
            "rebuilt pairs": self.as_published and result.has_rebuilt_pairs,
        }
        return [mark for mark, applies in marks.items() if applies]

    def is_timed(self, row: Row) -> bool:
        return self.speed is not None and row.kind in ("trained", "weights")

    def quoted(self) -> list[Cell]:
        """The papers' other rows, which we do not run."""
        ours = {(row.dataset, row.label) for row in self.rows}
        return [
            cell
            for cell in quoted_cells(self.name, self.metrics)
            if self.quotes and (cell.dataset, cell.row) not in ours
        ]

    def cells(self) -> list[Cell]:
        names = dict.fromkeys(name for view in self.table.views for name in self._names(view))
        cells = [self.cell(self.rows[number], *name) for number, *name in names]
        cells += [
            self.cell(row, FORWARD_PASS, OVERALL, s.name) for row in self.rows if self.is_timed(row) for s in SPEEDS
        ]
        return cells + self.quoted()

    def _names(self, view: View) -> Iterator[tuple[int, str, str, str]]:
        for number, row in enumerate(self.rows):
            for protocol in (protocol for protocol in view.protocols if protocol in row.protocols):
                yield from ((number, protocol, stratum, metric) for stratum in view.strata for metric in view.metrics)


def quoted_cells(table: str, metrics: dict[str, Metric]) -> list[Cell]:
    return [
        Cell(*name, metrics[name[-1]].unit, status=QUOTED, published=value)
        for name, value in published().items()
        if name[0] == table
    ]


def write_results(path: Path, cells: Sequence[Cell]) -> None:
    frame = pd.DataFrame(cells, columns=[field.name for field in fields(Cell)]).astype({"n": "Int64"})
    for column in ("row", "dataset", "stratum"):
        # A spreadsheet would run a name that starts like a formula.
        frame[column] = frame[column].str.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
    write_text(path, frame.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
