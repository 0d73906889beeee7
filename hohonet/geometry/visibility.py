"""What a camera at the origin of a floor plan can see. A ring is an (N, 2) polygon, its first point not repeated."""

from collections.abc import Sequence

import numpy as np
import shapely

from hohonet.geometry.sphere import heading, longitude_of

# A ray through a corner must not slip between its two walls.
CORNER_SLACK = 1e-9
# Rays meet walls in batches of this many pairs, so that memory does not grow with the square of the corners.
MAX_PAIRS = 2**20


def wall_distances(rings: Sequence[np.ndarray], longitude: np.ndarray) -> np.ndarray:
    """(W,) the distance to the nearest wall along each longitude; infinite where there is none."""
    step = max(MAX_PAIRS // max(sum(map(len, rings)), 1), 1)
    if len(longitude) > step:
        return np.concatenate(
            [wall_distances(rings, longitude[at : at + step]) for at in range(0, len(longitude), step)]
        )
    # Arrays are (walls, W): NumPy is slow along a short last axis.
    start = np.concatenate(rings).T[..., None]
    along = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]).T[..., None] - start
    x, y = np.sin(longitude), np.cos(longitude)
    with np.errstate(divide="ignore", invalid="ignore"):
        inverse = 1 / (x * along[1] - y * along[0])
        distance = (start[0] * along[1] - start[1] * along[0]) * inverse
        share = (start[0] * y - start[1] * x) * inverse
    hit = (distance > 0) & (share >= -CORNER_SLACK) & (share <= 1 + CORNER_SLACK)
    return np.where(hit, distance, np.inf).min(axis=0)


def unhidden(ring: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N,) whether no other wall stands before each of the points (N, 2) on the ring."""
    return np.hypot(*points.T) <= 1.001 * wall_distances([ring], longitude_of(points))


def visible_ring(rings: Sequence[np.ndarray]) -> np.ndarray:
    """The part of a room (its outline and any islands) that is in sight. Occlusion edges point at the camera."""
    corners = longitude_of(np.concatenate(rings))
    longitude = np.unique(np.concatenate([corners - 1e-7, corners + 1e-7]))
    distance = wall_distances(rings, longitude)
    points = heading(longitude) * np.where(np.isfinite(distance), distance, 0)[:, None]
    return np.array(shapely.simplify(shapely.Polygon(points), 1e-4).exterior.coords[:-1])
