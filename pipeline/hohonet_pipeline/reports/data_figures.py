"""The data report's pictures: distributions, and labels laid over their panoramas."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from hohonet.data.cache import Cache, evenly
from hohonet.data.class_lists import classes_of
from hohonet.data.images import encode_image
from hohonet.data.record import UNLABELLED, Record
from hohonet.files import write_bytes
from hohonet.tasks.gallery import CLASS_COLOURS, colour_classes, colour_depth, draw_layout
from hohonet_pipeline.reports.canvas import canvas

SAMPLE_SIZE = 48
HEIGHT = 192
COLUMNS, ROWS = 3, 2
MAX_BYTES = 150_000
DEPTH_EDGES = np.linspace(0, 10, 41)
MOST_CORNERS = 16
BAR_COLOUR = "#4477aa"


@dataclass(frozen=True)
class Panel:
    """Bars of `counts`, drawn as shares. They stand between `edges`, or else on `names`."""

    title: str
    counts: np.ndarray
    edges: np.ndarray | None = None
    names: Sequence[str] = ()
    colours: np.ndarray | str = BAR_COLOUR


def sample(cache: Cache, label: str, count: int) -> Iterator[Record]:
    for position in evenly(np.flatnonzero(cache.index[f"has_{label}"]), count):
        yield cache.read(position, min(HEIGHT, max(cache.heights)), [label])


def panels(cache: Cache, pairs: pd.DataFrame | None) -> list[Panel]:
    found = [*_pixel_panels(cache), *_layout_panels(cache.index[cache.index["has_layout"]])]
    if pairs is not None and len(pairs):
        for column, title in (("covisibility", "Co-visibility of pairs"), ("overlap", "Overlap of pairs")):
            found.append(Panel(title, *np.histogram(pairs[column], np.linspace(0, 1, 21))))
    return [panel for panel in found if panel.counts.any()]


def _pixel_panels(cache: Cache) -> Iterator[Panel]:
    depths, classes, pixels = np.zeros(len(DEPTH_EDGES) - 1), np.zeros(UNLABELLED + 1), 0
    for record in sample(cache, "depth", SAMPLE_SIZE):
        depth = np.asarray(record.depth)
        depths += np.histogram(depth[depth > 0].clip(max=DEPTH_EDGES[-1]), DEPTH_EDGES)[0]
        pixels += depth.size
    if pixels:
        yield Panel(f"Depth (m); {1 - depths.sum() / pixels:.0%} of pixels have none", depths, DEPTH_EDGES)
    for record in sample(cache, "semantic", SAMPLE_SIZE):
        classes += np.bincount(np.ravel(np.asarray(record.semantic)), minlength=len(classes))
    names = classes_of(cache)
    shown = [*range(len(names)), UNLABELLED]
    yield Panel("Classes of pixels", classes[shown], None, [*names, "none"], CLASS_COLOURS[shown] / 255)


def _layout_panels(layouts: pd.DataFrame) -> Iterator[Panel]:
    if layouts.empty:
        return
    corners = (layouts["floor"].map(len) // 2).clip(upper=MOST_CORNERS)
    names = [*map(str, range(3, MOST_CORNERS)), f"{MOST_CORNERS}+"]
    yield Panel("Corners of layouts", np.bincount(corners, minlength=MOST_CORNERS + 1)[3:], None, names)
    measured = layouts[~layouts["scale_assumed"].astype(bool)]
    heights = {"Room height (m), where measured": measured["height"]}
    heights["Camera height (m), where measured"] = measured["camera_height"]
    if measured.empty:
        heights = {"Room height (camera heights)": layouts["height"] / layouts["camera_height"]}
    for title, values in heights.items():
        yield Panel(title, *np.histogram(values, 20, (values.min() - 0.1, values.max() + 0.1)))


def write_distributions(path: Path, shown: Sequence[Panel]) -> None:
    columns = min(COLUMNS, len(shown))
    rows = math.ceil(len(shown) / columns)
    with canvas(path, 3.8 * columns, 2.7 * rows) as figure:
        for number, panel in enumerate(shown, start=1):
            axes, shares = figure.add_subplot(rows, columns, number), 100 * panel.counts / panel.counts.sum()
            if panel.edges is None:
                axes.bar(panel.names, shares, color=panel.colours)
                axes.tick_params("x", labelrotation=0 if panel.names[0].isdigit() else 90)
            else:
                axes.stairs(shares, panel.edges, fill=True, color=BAR_COLOUR)
            axes.set_title(panel.title, fontsize=10)
            axes.yaxis.set_major_formatter("{x:g}%")
            axes.tick_params(labelsize=7)
            axes.grid(False)


def _blend(record: Record, colours: np.ndarray) -> np.ndarray:
    """Over the picture in grey, so that every colour is a label's."""
    grey = cv2.cvtColor(cv2.cvtColor(record.image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(grey, 0.5, colours, 0.5, 0)


OVERLAYS: dict[str, Callable[[Record], np.ndarray]] = {
    "depth": lambda record: _blend(record, colour_depth(np.asarray(record.depth))),
    "semantic": lambda record: _blend(record, colour_classes(np.asarray(record.semantic))),
    "layout": lambda record: draw_layout(record.image, record.layout) if record.layout else record.image,
}


def write_overlays(path: Path, cache: Cache, label: str) -> list[str]:
    """Write a sheet of panoramas with this label on them, and return their ids, row by row."""
    records = [record.resized(HEIGHT) for record in sample(cache, label, COLUMNS * ROWS)]
    tiles = [np.pad(OVERLAYS[label](record), [(2, 2), (2, 2), (0, 0)], constant_values=255) for record in records]
    columns = min(COLUMNS, len(tiles))
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % columns)
    sheet = np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
    encodings = (encode_image(sheet, ".jpg", quality) for quality in range(85, 0, -10))
    write_bytes(path, next(content for content in encodings if len(content) < MAX_BYTES))
    return [record.id for record in records]
