"""A room's corners as its camera sees them."""

import numpy as np

from hohonet.geometry.layout import Layout
from hohonet.geometry.sphere import longitude_of
from hohonet.geometry.visibility import wall_distances


def visible_corners(layout: Layout) -> np.ndarray:
    """(N,) whether each corner is in sight."""
    return np.hypot(*layout.floor.T) <= 1.001 * wall_distances([layout.floor], longitude_of(layout.floor))
