"""From a mask in a floor or ceiling view to outlines, and DuLa-Net's way of squaring one."""

import cv2
import numpy as np
import shapely

from hohonet.geometry.floor_view import FloorView
from hohonet.geometry.polygons import outer_ring

# Smaller maps are interpolated to this size first, so that an outline is finer than their pixels.
TRACING_SIZE = 1024
SIMPLIFICATION = 0.005  # of the perimeter
LINE_SPACING = 0.05  # of the diagonal


def trace_regions(values: np.ndarray, level: float, view: FloorView) -> list[np.ndarray]:
    """The outlines, (N, 2) on the view's plane, of the two largest regions where a square map is above `level`."""
    fine = FloorView(max(view.size, TRACING_SIZE), view.field_of_view)
    mask = cv2.resize(values, (fine.size, fine.size), interpolation=cv2.INTER_LINEAR) > level
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:2]
    rings = (outer_ring(shapely.Polygon(fine.to_plane(contour[:, 0]))) for contour in largest if len(contour) > 2)
    return [ring for ring in rings if len(ring)]


def simplify_outline(ring: np.ndarray) -> np.ndarray:
    """Drop the points of an outline (N, 2) that Douglas-Peucker finds needless. The result is a valid polygon."""
    points = ring.astype(np.float32)
    kept = cv2.approxPolyDP(points, SIMPLIFICATION * cv2.arcLength(points, closed=True), closed=True)[:, 0]
    repaired = outer_ring(shapely.Polygon(kept)) if len(kept) > 2 else ()
    return np.asarray(repaired) if len(repaired) else ring


def fit_to_grid(ring: np.ndarray) -> np.ndarray:
    """(M, 2) an outline with every wall along x or y, from a valid one (N, 2).

    A line along x or y is ruled through each edge, and the cells of that grid that are at least half filled are kept.
    """
    simple = simplify_outline(ring)
    following = np.roll(simple, -1, axis=0)
    middle, extent = (simple + following) / 2, np.abs(following - simple)
    along_y = extent[:, 1] > extent[:, 0]
    low, high = ring.min(axis=0), ring.max(axis=0)
    spacing = LINE_SPACING * float(np.hypot(*(high - low)))
    xs = _merge_lines(np.r_[low[0], middle[along_y, 0], high[0]], spacing)[:, None]
    ys = _merge_lines(np.r_[low[1], middle[~along_y, 1], high[1]], spacing)

    cells = shapely.box(xs[:-1], ys[:-1], xs[1:], ys[1:]).ravel()
    filled = shapely.area(shapely.intersection(cells, shapely.Polygon(ring))) >= shapely.area(cells) / 2
    room = shapely.union_all(cells[filled]) if filled.any() else shapely.box(*low, *high)
    return outer_ring(room.simplify(0))


def _merge_lines(positions: np.ndarray, spacing: float) -> np.ndarray:
    groups: list[list[float]] = []
    for position in np.sort(positions):
        if not groups or position - np.mean(groups[-1]) >= spacing:
            groups.append([])
        groups[-1].append(position)
    return np.array([np.mean(group) for group in groups])
