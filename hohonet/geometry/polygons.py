"""Floor-plan polygons, whatever state they arrive in."""

import numpy as np
import shapely

from hohonet.geometry.layout import MAX_CORNERS


def outer_ring(shape: shapely.Geometry) -> np.ndarray:
    """(N, 2) the outline of the largest part of `shape`, repaired if it crosses itself; empty if it has no area."""
    parts = shapely.get_parts(shapely.make_valid(shape, method="structure", keep_collapsed=False))
    largest = max(parts, key=lambda part: part.area, default=None)
    if largest is None or largest.area == 0:
        return np.empty((0, 2))
    outline, tolerance = shapely.Polygon(largest.exterior), largest.length / 1e6
    while len(outline.exterior.coords) > MAX_CORNERS:  # as the outline of an untrained network's noise has
        outline, tolerance = outline.simplify(tolerance), 2 * tolerance
    return np.array(outline.exterior.coords[:-1])


def iou(first: shapely.Geometry, second: shapely.Geometry) -> float:
    shared = first.intersection(second).area
    return shared / (first.area + second.area - shared) if shared else 0.0
