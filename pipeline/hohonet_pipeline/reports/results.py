"""results.csv."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pandas as pd

from hohonet.files import write_text
from hohonet_pipeline.reports.cells import Cell


def write_results(path: Path, cells: Sequence[Cell]) -> None:
    frame = pd.DataFrame(cells, columns=[field.name for field in fields(Cell)]).astype({"n": "Int64"})
    for column in ("row", "dataset", "stratum"):
        # A spreadsheet would run a name that starts like a formula.
        frame[column] = frame[column].str.replace(r"^(?=[=+\-@\t\r])", "'", regex=True)
    write_text(path, frame.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
