"""The numbers in both papers' tables. They are quoted, never measured here."""

import csv
from functools import cache
from pathlib import Path

# table, row, dataset, protocol, stratum, metric
CellName = tuple[str, str, str, str, str, str]


@cache
def published() -> dict[CellName, float]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        _, *lines = csv.reader(file)
    return {(a, b, c, d, e, f): float(value) for a, b, c, d, e, f, value in lines}


def published_rows(table: str) -> list[str]:
    """In the paper's order."""
    return list(dict.fromkeys(row for name, row, *_ in published() if name == table))
