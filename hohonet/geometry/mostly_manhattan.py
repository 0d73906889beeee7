"""PSMNet's Mostly Manhattan post-processing: tidy a traced outline, and square the walls that are nearly square."""

import numpy as np
import shapely

from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.polygons import edge_facings, meeting_points, outer_ring, room_yaw, snap

MIN_WALL = 0.25  # camera heights
MIN_TURN = np.radians(30)
SPIKE_TURN = np.radians(175)
SNAP_TOLERANCE = np.radians(20)
FINGER_ASPECT = 10
FINGER_AREA = 2.5e-4  # square camera heights: half a pixel of the 512-pixel floor view


def mostly_manhattan(ring: np.ndarray, yaw: float | None = None, camera_height: float = 1.0) -> np.ndarray:
    """(M, 2) a valid outline from a simplified contour (N, 2) on the floor plan.

    `yaw` is the longitude of one of the room's axes; `None` finds them from the ring. `camera_height` is in the ring's
    unit. Where a step would leave no valid polygon, the outline from before that step is returned.
    """
    ring = np.asarray(ring, dtype=np.float64)
    if ring.ndim != 2 or ring.shape[1] != 2 or len(ring) < 3 or not np.isfinite(ring).all():
        raise HohonetError(f"an outline needs three or more finite (x, y) points, not an array of {ring.shape}")
    traced = outer_ring(shapely.Polygon(ring))
    if not len(traced):
        raise HohonetError("the outline encloses no area")
    tidy = _drop_gentle_turns(_merge_close(traced, MIN_WALL * camera_height))
    tidy = _merge_close(_drop_spikes(tidy, FINGER_AREA * camera_height**2), MIN_WALL * camera_height)
    if not shapely.is_valid(shapely.Polygon(tidy)):
        tidy = outer_ring(shapely.Polygon(tidy))
    if not len(tidy):
        return traced
    squared = _square(tidy, yaw)
    return squared if np.isfinite(squared).all() and shapely.is_valid(shapely.Polygon(squared)) else tidy


def _turns(ring: np.ndarray) -> np.ndarray:
    facing, _ = edge_facings(ring)
    return np.abs(sphere.wrap_angle(facing - np.roll(facing, 1)))


def _merge_close(ring: np.ndarray, limit: float) -> np.ndarray:
    while len(ring) > 4 and (length := edge_facings(ring)[1]).min() < limit:
        ring = np.roll(ring, -length.argmin(), axis=0)
        ring = np.vstack([ring[:2].mean(axis=0), ring[2:]])
    return ring


def _drop_gentle_turns(ring: np.ndarray) -> np.ndarray:
    while len(ring) > 3 and (turn := _turns(ring)).min() < MIN_TURN:
        ring = np.delete(ring, turn.argmin(), axis=0)
    return ring


def _drop_spikes(ring: np.ndarray, finger_area: float) -> np.ndarray:
    facing, tip = edge_facings(ring)
    side = np.minimum(np.roll(tip, 1), np.roll(tip, -1))
    doubles_back = np.cos(np.roll(facing, 1) - np.roll(facing, -1)) < -0.95
    finger = doubles_back & (side > FINGER_ASPECT * tip) & (side * tip < finger_area)
    keep = ~(finger | np.roll(finger, 1) | (_turns(ring) >= SPIKE_TURN))
    return ring[keep] if keep.sum() >= 3 else ring


def _square(ring: np.ndarray, yaw: float | None) -> np.ndarray:
    """Each wall turns about its midpoint. Two neighbours on one axis never meet, and give NaN."""
    facing, length = edge_facings(ring)
    normal = sphere.heading(snap(facing, room_yaw(facing, length) if yaw is None else yaw, SNAP_TOLERANCE)[0])
    middle = (ring + np.roll(ring, -1, axis=0)) / 2
    return meeting_points(normal, (normal * middle).sum(axis=1))
