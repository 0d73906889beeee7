"""What a benchmark found, as JSON and as Markdown. The format is in docs/speed.md."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from hohonet.errors import HohonetError
from hohonet.files import write_text

Part = Literal["models", "training", "data"]
ClockName = Literal["wall", "cpu"]

BASELINE = "baseline"
START, END = "<!-- hohonet bench: start -->", "<!-- hohonet bench: end -->"
SECTION = re.compile(f"{START}.*?{END}", re.DOTALL)
BEGINNINGS = {
    "speed.json": re.compile(r'{\s*"format_version": \d+,\s*"command": "hohonet bench'),
    "speed.md": re.compile(r"`hohonet bench[^`]*` on .*\nMedians of "),
}
HEADINGS = {"models": "Inference, per picture", "training": "Training, per step", "data": "Data operations"}
COLUMNS = ("Work", "Way", "Batch", "Milliseconds", "Yardsticks", "× baseline", "× authors", "Target")


class Row(BaseModel):
    """One way of doing one piece of work. `seconds` is a median, per picture or sample, or per training step."""

    part: Part
    work: str
    way: str
    batch: int
    seconds: float
    yardsticks: float
    times_baseline: float | None = None
    times_authors: float | None = None
    target: float | None = None  # for `times_authors` on a CPU, and for `times_baseline` on a GPU


class Results(BaseModel):
    """The content of speed.json."""

    format_version: Literal[1] = 1
    command: str
    hardware: str
    on_gpu: bool
    versions: dict[str, str]
    clock: ClockName
    yardstick_seconds: float
    rows: list[Row]


def markdown(results: Results) -> str:
    """A table for each part, under the command and the hardware."""
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    clock = "processor time" if results.clock == "cpu" else "wall-clock time"
    lines = [
        f"`{results.command}` on {results.hardware}; {versions}.",
        f"Medians of {clock}. The yardstick took {results.yardstick_seconds:.3f} s.",
    ]
    for part, heading in HEADINGS.items():
        if rows := [row for row in results.rows if row.part == part]:
            table = [COLUMNS, ("---", "---", *["---:"] * (len(COLUMNS) - 2))]
            for row, above in zip(rows, [None, *rows], strict=False):
                table.append(("" if above and above.work == row.work else row.work, *_cells(row, results.on_gpu)))
            lines += ["", f"### {heading}", "", *(f"| {' | '.join(cells)} |" for cells in table)]
    return "\n".join(lines) + "\n"


def require_room(folder: Path) -> None:
    """Refuse a folder whose speed.json or speed.md is the user's own, and not an earlier benchmark's."""
    for name, beginning in BEGINNINGS.items():
        if (path := folder / name).exists() and not beginning.match(path.read_text(encoding="utf-8", errors="replace")):
            raise HohonetError(f"{path} was not written by `hohonet bench`; move it, or choose another --out")


def check_page(page: Path) -> str:
    """The page's text, if it has a place for the figures."""
    text = page.read_text(encoding="utf-8")
    if not SECTION.search(text):
        raise HohonetError(f"{page} has no place for the figures; give it the lines {START} and {END}")
    return text


def update_page(page: Path, results: Results) -> None:
    """Replace the page's figures, and nothing else."""
    write_text(page, SECTION.sub(lambda _: f"{START}\n{markdown(results)}{END}", check_page(page)))


def _cells(row: Row, on_gpu: bool) -> list[str]:
    ratios = ["" if ratio is None else f"{ratio:.2f}" for ratio in (row.times_baseline, row.times_authors)]
    reached = row.times_baseline if on_gpu else row.times_authors
    target = f"{row.target:g}, {'met' if reached >= row.target else '**missed**'}" if row.target and reached else ""
    return [row.way, str(row.batch), f"{1000 * row.seconds:,.1f}", f"{row.yardsticks:#.3g}", *ratios, target]
