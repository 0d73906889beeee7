"""From a network's per-column signals to a room."""

import numpy as np
import shapely

from hohonet.geometry import sphere
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout


def trace_layout(boundary: np.ndarray) -> Layout:
    """The floor boundary as it stands, one corner per column."""
    up, down = np.clip([-boundary[0], boundary[1]], 0.02, np.pi / 2 - 0.02)
    distance = ASSUMED_CAMERA_HEIGHT / np.tan(down)
    floor = sphere.heading(sphere.longitudes(len(down))) * distance[:, None]
    return Layout(floor, ASSUMED_CAMERA_HEIGHT + float(np.median(distance * np.tan(up))))


def fit_layout(boundary: np.ndarray, corner: np.ndarray | None = None) -> Layout:
    """A room with straight walls from (2, W) radians and (W,) corner probability."""
    traced = trace_layout(boundary)
    return Layout(np.array(shapely.simplify(traced.polygon, 0.05).exterior.coords[:-1]), traced.height)
