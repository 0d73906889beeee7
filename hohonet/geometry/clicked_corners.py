"""Corners that were clicked on a tilted panorama, and the turn that stands them upright.

A wall's edge is vertical, so the plane through the camera and a corner's two ends holds the true up. In a level
picture the two ends are in one column; in a tilted one they lean, and their planes meet in the direction sought.
"""

import numpy as np

from hohonet.geometry import sphere
from hohonet.geometry.alignment import levelling_for
from hohonet.geometry.layout import CORNER_FILE_HEIGHT

# An unsteady hand makes corners lean too. A tilt is believed if chance would explain as much less often than this.
MAX_CHANCE = 0.002
MAX_TILT = np.radians(45)


def level_corners(corners: np.ndarray, image_height: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Level corners that were clicked on a tilted picture: (2N, 2) pixels, ceiling then floor.

    Returns them as the levelled picture shows them, and the (3, 3) orientation that levels it. Corners that show no
    clear tilt, or that are no room's, come back as they are, with None.
    """
    inside = (corners > -1) & (corners < [2 * image_height + 1, image_height])
    if len(corners) < 6 or len(corners) % 2 or not inside.all():
        return corners, None
    longitude = sphere.column_to_longitude(corners[:, 0], 2 * image_height)
    rays = sphere.angles_to_rays(longitude, sphere.row_to_latitude(corners[:, 1], image_height))
    up = np.linalg.svd(np.cross(rays[0::2], rays[1::2]), full_matrices=False)[2][-1]
    up = np.copysign(1, up[2]) * up
    levelling = levelling_for(up, CORNER_FILE_HEIGHT) if up[2] > np.cos(MAX_TILT) else None
    if levelling is None or not _is_clear(rays, levelled := rays @ levelling.T):
        return corners, None
    return np.column_stack(sphere.rays_to_pixels(levelled, image_height)), levelling


def _is_clear(rays: np.ndarray, levelled: np.ndarray) -> bool:
    """An F-test of the tilt's two numbers: on the leans alone, and with the ceiling's heights, if it is flat."""
    count = len(rays) // 2
    (lean, ceiling), (lean_left, ceiling_left) = _misfits(rays), _misfits(levelled)
    by_leans = (lean_left / max(lean, 1e-18)) ** ((count - 2) / 2)
    by_both = min((lean_left + ceiling_left) / max(lean + ceiling, 1e-18), 1) ** ((2 * count - 3) / 2)
    return min(by_leans, by_both) < MAX_CHANCE


def _misfits(rays: np.ndarray) -> tuple[float, float]:
    """Sums of squared angles: of the corners' leans, and of their upper ends from one flat ceiling."""
    ceiling, floor = rays[0::2], rays[1::2]
    lean = np.cross(ceiling, floor)[:, 2]
    above, below = sphere.rays_to_angles(ceiling)[1], -sphere.rays_to_angles(floor)[1]
    distance = 1 / np.tan(below.clip(1e-3))
    flat = np.arctan2(np.mean(distance * np.tan(above)), distance)
    return float(lean @ lean), float((above - flat) @ (above - flat))
