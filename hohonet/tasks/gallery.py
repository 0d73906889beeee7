"""Pictures of depth, classes and layouts, and the gallery that sets predictions beside their truth."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from colorsys import hsv_to_rgb
from typing import Any

import cv2
import numpy as np

from hohonet import plugins
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout, visible_corners
from hohonet.tasks import task_module

Colour = tuple[int, int, int]

TRUTH: Colour = (0, 200, 255)
PREDICTION: Colour = (255, 110, 0)
NEAR, FAR = 0.4, 10.0

# In the order of CLASSES, and the unlabelled are black.
CLASS_COLOURS = np.zeros((256, 3), np.uint8)
CLASS_COLOURS[:13] = [
    (148, 103, 189), (23, 190, 207), (140, 86, 75), (199, 219, 240), (214, 39, 40), (127, 127, 127), (227, 119, 194),
    (255, 127, 14), (44, 130, 60), (152, 223, 138), (230, 210, 40), (232, 220, 196), (31, 119, 180),
]  # fmt: skip
# A longer list of classes steps round the hues by the golden angle, so that neighbours in it differ.
CLASS_COLOURS[13:UNLABELLED] = [
    np.multiply(255, hsv_to_rgb(index * 0.618 % 1, (0.9, 0.5)[index % 2], (1, 0.75, 0.5)[index % 3]))
    for index in range(13, UNLABELLED)
]

_DEPTH_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_TURBO)[:, 0, ::-1].copy()
_DEPTH_COLOURS[0] = 0
_SUBPIXEL_BITS = 4

PANEL_HEIGHT = 160
GAP = 4


def colour_depth(depth: np.ndarray) -> np.ndarray:
    """Red at 0.4 m to blue at 10 m on one logarithmic scale, so that pictures compare. Missing depth is black."""
    nearness = np.log(FAR / depth.clip(NEAR, FAR)) / np.log(FAR / NEAR)
    return _DEPTH_COLOURS.take((15 + 240 * nearness).astype(np.uint8) * (depth > 0), axis=0)


def colour_classes(classes: np.ndarray) -> np.ndarray:
    return CLASS_COLOURS.take(classes, axis=0)


def draw_layout(image: np.ndarray, layout: Layout, colour: Colour = TRUTH) -> np.ndarray:
    """A copy of the panorama with the room's visible edges on it."""
    picture, (height, width) = image.copy(), image.shape[:2]
    lines = [np.column_stack([np.arange(width), sphere.latitude_to_row(-b, height)]) for b in layout.boundary(width)]
    if len(layout.floor) < width // 8:  # a traced boundary has a corner in every column
        lines += list(layout.to_corners(height).reshape(-1, 2, 2)[visible_corners(layout)])
    draw_lines(picture, lines, colour, thickness=max(1, height // 256))
    return picture


def draw_plan(size: int, outlines: list[tuple[np.ndarray, Colour]], cameras: np.ndarray | None = None) -> np.ndarray:
    """(size, size, 3): floor polygons from above, forward up, with a dot for each camera (by default the origin)."""
    cameras = np.zeros((1, 2)) if cameras is None else cameras
    points = np.vstack([cameras, *(outline for outline, _ in outlines)])
    centre, scale = (points.min(axis=0) + points.max(axis=0)) / 2, 0.88 * size / np.ptp(points, axis=0).max()

    def pixels(metres: np.ndarray) -> np.ndarray:
        return (metres - centre) * (scale, -scale) + (size - 1) / 2

    picture = np.full((size, size, 3), 255, np.uint8)
    for outline, colour in outlines:
        draw_lines(picture, [pixels(np.vstack([outline, outline[:1]]))], colour, thickness=max(1, size // 128))
    for column, row in pixels(cameras).round().astype(int):
        cv2.circle(picture, (column, row), max(2, size // 80), (0, 0, 0), cv2.FILLED, cv2.LINE_AA)
    return picture


def draw_lines(picture: np.ndarray, lines: list[np.ndarray], colour: Colour, thickness: int) -> None:
    fixed_point = [np.round(line * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    cv2.polylines(picture, fixed_point, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


class Gallery(ABC):
    """Draws a few scored samples, one in each row of a picture."""

    caption: str

    def __init__(self, class_names: Sequence[str]) -> None:
        self.rows: list[np.ndarray] = []

    @abstractmethod
    def panels(self, case: Any, prediction: Any) -> list[np.ndarray]:
        """One sample's pictures, of any height, from left to right."""

    def add(self, case: Any, prediction: Any) -> None:
        """Draw one sample's row."""
        self.rows.append(np.hstack([_framed(panel) for panel in self.panels(case, prediction)]))

    def picture(self) -> np.ndarray:
        """(H, W, 3) uint8: all the rows."""
        return np.vstack(self.rows)


def _framed(panel: np.ndarray) -> np.ndarray:
    size = (panel.shape[1] * PANEL_HEIGHT // len(panel), PANEL_HEIGHT)
    resized = cv2.resize(panel, size, interpolation=cv2.INTER_AREA)
    return np.pad(resized, ((0, GAP), (0, GAP), (0, 0)), constant_values=255)


def make_gallery(task: str, class_names: Sequence[str] = CLASSES) -> Gallery:
    return plugins.subclass_in(task_module(task, "scoring"), Gallery)(class_names)
