"""A table's figures. Each function draws one if it has the results for it, and gives its caption."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hohonet.tasks.summary import OVERALL, Estimate
from hohonet_pipeline.reports.canvas import add_legend, canvas
from hohonet_pipeline.reports.cells import Measured
from hohonet_pipeline.reports.rows import Result

BASES = {"idct": "IDCT", "interpolation": "Interpolation"}
TILTS = (0, 10, 20, 30)
ADVANTAGE_RANGE = 0.5


def draw_plots(table: Measured, out: Path) -> Iterator[tuple[str, str]]:
    """The file name and caption of each figure."""
    plots: dict[str, Callable[[Measured, Path], str | None]] = {
        **{f"{name}.png": {"components": _components, "tilt": _tilt}[name] for name in table.table.plots},
        "speed.png": _speed,
        "advantage.jpg": _advantage,
        "curves.png": _curves,
    }
    for name, plot in plots.items():
        if _networks(table) and (caption := plot(table, out / name)):
            yield name, caption


def _networks(table: Measured) -> list[Result]:
    return [result for result in table.results.values() if result.row.kind != "blind"]


def _headline(table: Measured, result: Result, protocol: str | None = None) -> Estimate | None:
    return result.estimates.get((protocol or result.row.protocols[0], OVERALL, table.headline.name))


def _axis_title(table: Measured) -> str:
    return f"{table.headline.title} ({table.headline.unit})".removesuffix(" ()")


def _series(axes: Any, points: Sequence[tuple[float, Estimate | None]], label: str, **style: Any) -> None:
    known = sorted((x, estimate.value, *estimate.interval) for x, estimate in points if estimate)
    if known:
        x, value, low, high = np.array(known).T
        (line,) = axes.plot(x, value, label=label, **style)
        axes.vlines(x, low, high, color=line.get_color(), alpha=0.35)


def _components(table: Measured, path: Path) -> str | None:
    by_basis = defaultdict(list)
    for result in _networks(table):
        if "basis" in (model := result.row.model):
            name = table.marked(BASES.get(model["basis"], model["basis"]), result.row)
            by_basis[name].append((model["components"], _headline(table, result)))
    if not by_basis:
        return None
    with canvas(path) as figure:
        axes = figure.subplots()
        for name, points in by_basis.items():
            _series(axes, points, name)
        sizes = sorted({size for points in by_basis.values() for size, _ in points})
        axes.set_xscale("log", base=2)
        axes.set_xticks(sizes, map(str, sizes))
        axes.set(xlabel="r, the numbers predicted per column", ylabel=_axis_title(table))
        add_legend(figure)
    return "Error against r, with 95% intervals."


def _tilt(table: Measured, path: Path) -> str:
    with canvas(path) as figure:
        for axes, axis in zip(figure.subplots(1, 2, sharey=True), ("pitch", "roll"), strict=True):
            for result in table.results.values():
                protocols = {degrees: f"{axis}-{degrees}" if degrees else "clip-10m" for degrees in TILTS}
                points = [(degrees, _headline(table, result, protocol)) for degrees, protocol in protocols.items()]
                style = {"color": "grey"} if result.row.kind == "blind" else {}
                _series(axes, points, table.name_of(result.row), **style)
            axes.set(xlabel=f"{axis} (°)", xticks=TILTS)
        figure.axes[0].set_ylabel(_axis_title(table))
        add_legend(figure)
    return "Error against the camera's tilt, with 95% intervals."


def _speed(table: Measured, path: Path) -> str | None:
    if not table.speed:
        return None
    with canvas(path) as figure:
        axes = figure.subplots()
        for result in _networks(table):
            if table.is_timed(result.row):
                point = (table.speed["rows"][result.row.key]["fps"], _headline(table, result))
                _series(axes, [point], table.name_of(result.row))
        axes.set(xlabel=f"FPS ({table.speed['device']})", ylabel=_axis_title(table))
        axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
        add_legend(figure)
    return "Accuracy against speed, with 95% intervals."


def _advantage(table: Measured, path: Path) -> str | None:
    results = [table.results[key] for key in table.table.advantage or () if key in table.results]
    if len(results) != 2:
        return None
    first, second = (dict(np.load(result.row.scores / "errors.npz")) for result in results)
    if not np.array_equal(first["ids"], second["ids"]):
        return None
    with canvas(path, 11, 2.9) as figure:
        grid = figure.subplots(2, len(first["ids"]), squeeze=False)
        for (top, bottom), image, gain in zip(grid.T, first["images"], second["errors"] - first["errors"], strict=True):
            top.imshow(image)
            colours = bottom.imshow(gain.astype(np.float32), cmap="RdBu", vmin=-ADVANTAGE_RANGE, vmax=ADVANTAGE_RANGE)
        for axes in grid.flat:
            axes.set_axis_off()
        figure.colorbar(colours, ax=grid, label="difference in error (m)", pad=0.01)
    ours, theirs = (table.marked(result.row.label, result.row) for result in results)
    return f"Advantage map, as the paper's Figure 6: blue where {ours} is nearer the truth, red where {theirs} is."


def _curves(table: Measured, path: Path) -> str | None:
    trained = {result.row.experiment: result for result in reversed(_networks(table)) if result.steps}
    if not trained:
        return None
    with canvas(path) as figure:
        axes = figure.subplots()
        for result in reversed(trained.values()):
            curve = next(iter(result.trainings.values()))["curve"]
            steps, losses = ([point[name] for point in curve] for name in ("step", "loss"))
            axes.plot(steps, losses, label=table.name_of(result.row), marker="", linewidth=1.2)
        axes.set(xlabel="step", ylabel="training loss")
        axes.set_ylim(bottom=0)
        add_legend(figure)
    return "Training loss, of the first fold and seed. Networks with different losses do not compare."
