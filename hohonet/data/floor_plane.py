"""The floor, as a depth map shows it. Only true ray distance, in metres, makes it flat and a tripod's height below."""

from dataclasses import dataclass

import numpy as np

from hohonet.data.images import resize_nearest
from hohonet.geometry import sphere

MAX_HEIGHT = 256
# Nearer the horizon half a pixel is a large error in height; nearer the pole, scanners see nothing.
BAND = np.radians([25, 70])
MIN_SHARE = 0.03
# Per radian of latitude, the logarithm of the drop below the camera changes by 0 on a floor and 2 or more on a wall.
WALL_SLOPE = 1.3
FLOOR_DEPTH = 0.75


@dataclass(frozen=True)
class FloorPlane:
    """`roughness` is the median distance of the floor's pixels from their plane, as a share of `camera_height`."""

    camera_height: float
    tilt: float
    roughness: float


def in_band(height: int) -> np.ndarray:
    """(H,) the rows in which the floor is looked for."""
    down = -sphere.latitudes(height)
    return (down > BAND[0]) & (down < BAND[1])


def fit_floor(depth: np.ndarray, labelled: np.ndarray | None = None) -> FloorPlane | None:
    """The plane of the `labelled` pixels, or else of the lowest surface that is not steep. None if too little shows."""
    height = min(len(depth), MAX_HEIGHT)
    depth, rows = resize_nearest(depth, height), in_band(height)
    points = sphere.pixel_rays(height) * depth[..., None]
    chosen = _lowest_level_surface(-points[..., 2], rows) if labelled is None else resize_nearest(labelled, height)
    floor = points[chosen & (depth > 0) & rows[:, None]].astype(np.float64)
    if len(floor) < max(MIN_SHARE * rows.sum() * 2 * height, 10):
        return None
    design, drop = np.c_[floor[:, :2], np.ones(len(floor))], -floor[:, 2]
    plane = np.array([0, 0, np.median(drop)])
    for _ in range(8):
        # Reweighting makes this a fit of least absolute error, which rugs and low furniture do not move.
        weight = 1 / np.sqrt(abs(design @ plane - drop) + 0.005 * np.median(drop))
        plane = np.linalg.lstsq(design * weight[:, None], drop * weight)[0]
    roughness = np.median(abs(design @ plane - drop)) / np.median(drop)
    return FloorPlane(float(plane[2]), float(np.arctan(np.hypot(*plane[:2]))), float(roughness))


def _lowest_level_surface(drop: np.ndarray, rows: np.ndarray) -> np.ndarray:
    step = max(len(drop) // 64, 1)
    logarithm = np.log(np.where(drop > 0, drop, np.nan))
    slope = (np.roll(logarithm, step, axis=0) - np.roll(logarithm, -step, axis=0)) / (2 * step * np.pi / len(drop))
    level = (abs(slope) < WALL_SLOPE) & rows[:, None]
    return level & (drop > FLOOR_DEPTH * np.percentile(drop[level], 80)) if level.any() else level
