"""Cells laid out as a view's grid, and written as Markdown or LaTeX."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from hohonet.tasks.summary import OVERALL, Metric
from hohonet_pipeline.config.tables import View
from hohonet_pipeline.reports import pages
from hohonet_pipeline.reports.cells import FORWARD_PASS, QUOTED, SPEEDS, Cell
from hohonet_pipeline.reports.pages import Markdown, escape

# A grid with more columns leaves its intervals and counts to results.csv.
MOST_DETAILED_COLUMNS = 8
LEAK_SIGN = "†"
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"δ": r"$\delta$", "₁": "$_1$", "₂": "$_2$", "₃": "$_3$", "²": "$^2$", "°": r"$^\circ$", "×": r"$\times$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "–": "--", LEAK_SIGN: r"$^\dagger$"}
)

# What stands in one box: a line, and any smaller ones under it.
Box = list[str]
Line = list[Cell | None]


@dataclass(frozen=True)
class Grid:
    title: str
    label_titles: list[str]
    columns: list[tuple[Box, Metric]]
    lines: list[tuple[list[Box], Line]]

    def without_empty_columns(self) -> "Grid":
        filled = [any(column) for column in zip(*(cells for _, cells in self.lines), strict=True)]
        lines = [(labels, list(compress(cells, filled))) for labels, cells in self.lines]
        return replace(self, columns=list(compress(self.columns, filled)), lines=lines)

    def markdown(self) -> Markdown:
        def write(box: Box) -> Markdown:
            return Markdown("".join([escape(box[0]), *(f"<br><sub>{escape(text)}</sub>" for text in box[1:])]))

        header, *lines = self._boxes(write)
        return pages.table(header, lines)

    def latex(self, caption: str) -> str:
        def write(box: Box) -> str:
            first, *rest = (text.translate(LATEX) for text in box)
            return r"\shortstack{" + r" \\ \tiny ".join([first, *rest]) + "}" if rest else first

        head, *body = (" & ".join(line) + r" \\" for line in self._boxes(write))
        alignment = "l" * len(self.label_titles) + "r" * len(self.columns)
        opening = [r"\begin{table*}", r"\centering\footnotesize", rf"\caption{{{caption.translate(LATEX)}}}"]
        tabular = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
        return "\n".join([*opening, *tabular, r"\end{table*}", ""])

    def _boxes(self, write: Callable[[Box], str]) -> list[list[str]]:
        titles, metrics = zip(*self.columns, strict=True)
        detailed = len(self.columns) <= MOST_DETAILED_COLUMNS
        lines = [[*([title] for title in self.label_titles), *titles]]
        for labels, cells in self.lines:
            lines.append([*labels, *(_cell(*pair, detailed) for pair in zip(cells, metrics, strict=True))])
        return [[write(box) for box in line] for line in lines]


def make_grids(
    views: Sequence[View],
    cells: Sequence[Cell],
    metrics: Mapping[str, Metric],
    networks: Mapping[tuple[str, str], str],
) -> list[Grid]:
    """The views that have cells. The first also gets the speeds, and under each method what `networks` says of it."""
    slow = [cell for cell in cells if cell.protocol != FORWARD_PASS]
    grids = [_grid(views[0], cells, metrics, networks), *(_grid(view, slow, metrics, {}) for view in views[1:])]
    return [grid for grid in grids if grid]


def _grid(
    view: View, cells: Sequence[Cell], metrics: Mapping[str, Metric], networks: Mapping[tuple[str, str], str]
) -> Grid | None:
    by_name = {(cell.dataset, cell.row, cell.protocol, cell.stratum, cell.metric): cell for cell in cells}
    shown = [c for c in cells if c.protocol in view.protocols and c.stratum in view.strata and c.metric in view.metrics]
    if not shown:
        return None
    # A cell's protocol is either its column's or its line's, and is "" in the other.
    across = view.across == "protocols"
    columns = [(p, s, m) for p in (view.protocols if across else [""]) for s in view.strata for m in view.metrics]
    columns += [(FORWARD_PASS, OVERALL, speed.name) for speed in SPEEDS if any(c.metric == speed.name for c in cells)]
    keys = list(dict.fromkeys((cell.dataset, cell.row, "" if across else cell.protocol) for cell in shown))
    datasets, protocols = (list(dict.fromkeys(key[part] for key in keys)) for part in (0, 2))
    keys.sort(key=lambda key: (datasets.index(key[0]), 0 if across else view.protocols.index(key[2])))
    lines = [[by_name.get((data, row, p or protocol, s, m)) for p, s, m in columns] for data, row, protocol in keys]

    labels = {
        "Dataset": [[key[0]] for key in keys] if len(datasets) > 1 else [],
        "Protocol": [[key[2]] for key in keys] if len(protocols) > 1 else [],
        "Method": [_method(key[1], networks.get(key[:2]), line) for key, line in zip(keys, lines, strict=True)],
        "n": [[_count(line)] for line in lines] if len(view.strata) == 1 and any(cell.n for cell in shown) else [],
    }
    labels = {title: boxes for title, boxes in labels.items() if boxes}
    protocol = f"Protocol {protocols[0]}" if len(protocols) == 1 and not across else ""
    return Grid(
        ". ".join(filter(None, [view.title, protocol])),
        list(labels),
        [
            (_column_title(view, column, metrics[column[2]], column_cells), metrics[column[2]])
            for column, *column_cells in zip(columns, *lines, strict=True)
        ],
        [(boxes, line) for *boxes, line in zip(*labels.values(), lines, strict=True)],
    )


def _method(name: str, network: str | None, line: Line) -> Box:
    marks = dict.fromkeys(mark for cell in line if cell for mark in cell.status.split("; ")[1:])
    marks |= dict.fromkeys([QUOTED] if all(cell.status == QUOTED for cell in line if cell) else [])
    return [f"{name} ({', '.join(marks)})" if marks else name, *filter(None, [network])]


def _count(cells: Line) -> str:
    """A range, if they were scored on different numbers of samples."""
    counts = sorted(cell.n for cell in cells if cell and cell.n and cell.protocol != FORWARD_PASS)
    return "–".join(dict.fromkeys(f"{count:,}" for count in counts[:1] + counts[-1:]))


def _column_title(view: View, column: tuple[str, str, str], metric: Metric, cells: Line) -> Box:
    protocol, stratum, _ = column
    unit = f" ({metric.unit})" if metric.unit and metric not in SPEEDS else ""
    title = f"{metric.title}{unit} {'↑' if metric.higher_is_better else '↓'}"
    if metric in SPEEDS:
        return [title]
    names = list(filter(None, [protocol, stratum if view.strata != (OVERALL,) else ""]))
    if len(view.strata) > MOST_DETAILED_COLUMNS:
        return names if view.title and len(view.metrics) == 1 else [*names, title]
    count = _count(cells) if len(view.strata) > 1 else ""
    return [*names, title, *([f"n = {count}"] if count else [])]


def _number(value: float, metric: Metric, sign: str = "") -> str:
    return f"{value:{sign}z.{0 if metric in SPEEDS and abs(value) >= 10 else metric.digits}f}"


def _cell(cell: Cell | None, metric: Metric, detailed: bool) -> Box:
    if cell is None or cell.status == QUOTED:
        return [_number(cell.published, metric) if cell else ""]
    box = [cell.status if math.isnan(cell.value) else _number(cell.value, metric) + LEAK_SIGN * cell.is_leaked]
    if detailed and not math.isnan(cell.low):
        box.append(f"{_number(cell.low, metric)}–{_number(cell.high, metric)}")
    if not math.isnan(cell.published):
        # The paper's speeds are from another device, so their difference would mean nothing.
        differs = not math.isnan(cell.value) and metric not in SPEEDS
        difference = f" ({_number(cell.value - cell.published, metric, '+')})" if differs else ""
        box.append(f"published {_number(cell.published, metric)}{difference}")
    return box
