"""Cells laid out as a view's grid, and written as Markdown or LaTeX."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hohonet.tasks.summary import OVERALL, Metric
from hohonet_pipeline.reports import markdown
from hohonet_pipeline.reports.cells import FORWARD_PASS, QUOTED, SPEEDS, Cell
from hohonet_pipeline.reports.markdown import Markdown, escape
from hohonet_pipeline.reports.tables import View

# A grid with more columns leaves its intervals to results.csv.
MOST_COLUMNS_WITH_INTERVALS = 8
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"δ": r"$\delta$", "₁": "$_1$", "₂": "$_2$", "₃": "$_3$", "²": "$^2$", "°": r"$^\circ$", "×": r"$\times$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "–": "--"}
)


@dataclass(frozen=True)
class Grid:
    title: str
    label_titles: list[str]
    columns: list[tuple[str, Metric]]
    lines: list[tuple[list[str], list[Cell | None]]]

    def markdown(self) -> Markdown:
        intervals = len(self.columns) <= MOST_COLUMNS_WITH_INTERVALS
        return markdown.table(*self._text(lambda cell, metric: _markdown_cell(cell, metric, intervals)))

    def latex(self, caption: str) -> str:
        header, lines = self._text(_plain_cell)
        head, *body = (" & ".join(text.translate(LATEX) for text in line) + r" \\" for line in [header, *lines])
        alignment = "l" * len(self.label_titles) + "r" * len(self.columns)
        opening = [r"\begin{table*}", r"\centering", rf"\caption{{{caption.translate(LATEX)}}}"]
        tabular = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
        return "\n".join([*opening, *tabular, r"\end{table*}", ""])

    def _text(self, write: Callable[[Cell, Metric], str]) -> tuple[list[str], list[list[str]]]:
        lines = [
            [
                *labels,
                *(write(cell, metric) if cell else "" for cell, (_, metric) in zip(cells, self.columns, strict=True)),
            ]
            for labels, cells in self.lines
        ]
        return [*self.label_titles, *(title for title, _ in self.columns)], lines


def make_grid(view: View, cells: Sequence[Cell], metrics: Mapping[str, Metric], with_speed: bool) -> Grid | None:
    """None if the view has no cell."""
    by_name = {(cell.dataset, cell.row, cell.protocol, cell.stratum, cell.metric): cell for cell in cells}
    shown = [c for c in cells if c.protocol in view.protocols and c.stratum in view.strata and c.metric in view.metrics]
    if not shown:
        return None
    across = view.across == "protocols"
    # A column is a protocol (None where that is the line's), a stratum and a metric.
    columns = [(p, s, m) for p in (view.protocols if across else [None]) for s in view.strata for m in view.metrics]
    timed = {cell.metric for cell in cells if with_speed and cell.protocol == FORWARD_PASS}
    columns += [(FORWARD_PASS, OVERALL, speed.name) for speed in SPEEDS if speed.name in timed]
    keys = list(dict.fromkeys((cell.dataset, cell.row, "" if across else cell.protocol) for cell in shown))
    datasets = list(dict.fromkeys(key[0] for key in keys))
    keys.sort(key=lambda key: (datasets.index(key[0]), 0 if across else view.protocols.index(key[2])))

    lines = [
        [by_name.get((dataset, row, p or protocol, s, m)) for p, s, m in columns] for dataset, row, protocol in keys
    ]
    labels = {
        "Dataset": [key[0] for key in keys] if len(datasets) > 1 else [],
        "Protocol": [key[2] for key in keys] if len({key[2] for key in keys}) > 1 else [],
        "Method": [_method(key[1], line) for key, line in zip(keys, lines, strict=True)],
        "n": [_count(line) for line in lines] if len(view.strata) == 1 and any(cell.n for cell in shown) else [],
    }
    labels = {title: texts for title, texts in labels.items() if texts}
    titles = [
        _column_title(view, protocol if across else None, stratum, metrics[metric], [line[number] for line in lines])
        for number, (protocol, stratum, metric) in enumerate(columns)
    ]
    return Grid(
        view.title,
        list(labels),
        [(title, metrics[column[2]]) for title, column in zip(titles, columns, strict=True)],
        [(list(texts), line) for *texts, line in zip(*labels.values(), lines, strict=True)],
    )


def _method(name: str, line: Sequence[Cell | None]) -> str:
    marks = dict.fromkeys(mark for cell in line if cell for mark in cell.status.split("; ")[1:])
    marks |= dict.fromkeys([QUOTED] if all(cell.status == QUOTED for cell in line if cell) else [])
    return f"{name} ({', '.join(marks)})" if marks else name


def _count(cells: Sequence[Cell | None]) -> str:
    return next((f"{cell.n:,}" for cell in cells if cell and cell.n), "")


def _column_title(view: View, protocol: str | None, stratum: str, metric: Metric, cells: Sequence[Cell | None]) -> str:
    unit = f" ({metric.unit})" if metric.unit and metric not in SPEEDS else ""
    title = f"{metric.title}{unit} {'↑' if metric.higher_is_better else '↓'}"
    if metric in SPEEDS:
        return title
    if len(view.strata) > 1 and len(view.strata) <= MOST_COLUMNS_WITH_INTERVALS and (count := _count(cells)):
        stratum = f"{stratum} (n = {count})"
    if len(view.strata) > 1:
        return stratum if len(view.metrics) == 1 else f"{stratum}: {title}"
    return f"{protocol}: {title}" if protocol else title


def _number(value: float, metric: Metric, sign: str = "") -> str:
    return f"{value:{sign}.{0 if metric in SPEEDS and abs(value) >= 10 else metric.digits}f}"


def _plain_cell(cell: Cell, metric: Metric) -> str:
    if cell.status == QUOTED:
        return _number(cell.published, metric)
    return cell.status if math.isnan(cell.value) else _number(cell.value, metric)


def _markdown_cell(cell: Cell, metric: Metric, interval: bool) -> Markdown:
    text: str = escape(_plain_cell(cell, metric))
    if interval and not math.isnan(cell.low):
        text += f"<br><sub>{_number(cell.low, metric)}–{_number(cell.high, metric)}</sub>"
    if cell.status != QUOTED and not math.isnan(cell.published):
        # The paper's speeds are from another device, so their difference would mean nothing.
        differs = not math.isnan(cell.value) and metric not in SPEEDS
        difference = f" ({_number(cell.value - cell.published, metric, '+')})" if differs else ""
        text += f"<br><sub>published {_number(cell.published, metric)}{difference}</sub>"
    return Markdown(text)
