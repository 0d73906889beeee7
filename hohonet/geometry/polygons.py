"""Floor polygons: making them valid, and finding the axes that their walls follow.

A wall's `facing` is the longitude of its normal; `yaw` is the longitude of one of the room's four axes. Both are in
radians. A ring is an (N, 2) polygon whose first point is not repeated.
"""

import numpy as np
import shapely

from hohonet.geometry import sphere
from hohonet.geometry.layout import MAX_CORNERS

QUARTER_TURN = np.pi / 2
AXIS_SPREAD = np.radians(6)


def outer_ring(shape: shapely.Geometry) -> np.ndarray:
    """(N, 2) the outline of the largest part of `shape`, repaired if it crosses itself; empty if it has no area.

    One with more corners than a `Layout` may have is simplified.
    """
    parts = shapely.get_parts(shapely.make_valid(shape, method="structure", keep_collapsed=False))
    largest = max(parts, key=lambda part: part.area, default=None)
    if largest is None or largest.area == 0:
        return np.empty((0, 2))
    outline, tolerance = shapely.Polygon(largest.exterior), largest.length / 1e6
    while len(outline.exterior.coords) > MAX_CORNERS:  # as the outline of an untrained network's noise has
        outline, tolerance = outline.simplify(tolerance), 2 * tolerance
    return np.array(outline.exterior.coords[:-1])


def iou(first: shapely.Geometry, second: shapely.Geometry) -> float:
    """The area that two valid shapes share, over that of their union."""
    shared = first.intersection(second).area
    return shared / (first.area + second.area - shared) if shared else 0.0


def off_axis(facing: np.ndarray, yaw: float | np.ndarray) -> np.ndarray:
    """The signed angle of each facing from the room's nearest axis, within ±π/4."""
    return sphere.wrap_angle(4 * (facing - yaw)) / 4


def room_yaw(facing: np.ndarray, weight: np.ndarray) -> float:
    """The yaw, within ±π/4, of the axes that most of the walls follow, from their facings and weights, (N,) each.

    It is a mode and not a mean, so slanted walls do not pull on it.
    """

    def support(yaw: float | np.ndarray) -> np.ndarray:
        return weight * np.exp(-0.5 * (off_axis(facing, yaw) / AXIS_SPREAD) ** 2)

    candidates = np.radians(np.arange(-45, 45, 2))
    yaw = candidates[support(candidates[:, None]).sum(axis=1).argmax()]
    for _ in range(3):
        yaw += np.average(off_axis(facing, yaw), weights=support(yaw) + 1e-300)
    return float(off_axis(yaw, 0))


def snap(facing: np.ndarray, yaw: float, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Turn the facings (N,) that are within `tolerance` of an axis onto it. Returns all, and which were turned."""
    offset = off_axis(facing, yaw)
    snapped = np.abs(offset) <= tolerance
    return facing - offset * snapped, snapped


def meeting_points(normal: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """(N, 2) where each line `normal · p = offset` meets the one before it; NaN where the two are parallel."""
    (a, b), (c, d), before = np.roll(normal, 1, axis=0).T, normal.T, np.roll(offset, 1)
    determinant = a * d - b * c
    determinant = np.where(np.abs(determinant) < 1e-9, np.nan, determinant)
    return np.stack([before * d - b * offset, a * offset - before * c], axis=1) / determinant[:, None]


def edge_facings(ring: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The facing (N,) and length (N,) of the edge that leaves each corner. Edges of a clockwise ring face outward."""
    along = np.roll(ring, -1, axis=0) - ring
    return sphere.longitude_of(along) - QUARTER_TURN, np.hypot(*along.T)
