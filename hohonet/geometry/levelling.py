"""Standing a tilted panorama upright without changing where it faces."""

import cv2
import numpy as np

from hohonet.geometry.alignment import TooFewLines, estimate_alignment

# By the picture's height, the degrees of tilt that are within the estimate's own error. See docs/alignment.md.
HEIGHTS, SMALLEST_TILTS = (128, 256, 512), (1.5, 0.75, 0.5)
HANGING, HALF_ROLL = np.cos(np.radians(135)), np.diag([-1.0, 1.0, -1.0])


def estimate_levelling(image: np.ndarray, tagged_up: np.ndarray | None = None) -> np.ndarray | None:
    """The orientation that stands the room upright. None if it is level or shows too few lines."""
    try:
        return levelling_for(estimate_alignment(image, tagged_up)[2], len(image))
    except TooFewLines:
        return None


def levelling_for(up: np.ndarray, height: int) -> np.ndarray | None:
    """The orientation, by the shortest turn, whose z is `up`. None if a picture this high cannot show so little."""
    if up[2] < HANGING:
        # From upside down every turn is about as short. A roll keeps the picture facing where it did.
        rest = levelling_for(HALF_ROLL @ up, height)
        return HALF_ROLL if rest is None else rest @ HALF_ROLL
    hinge = np.cross(up, [0.0, 0.0, 1.0])
    tilt = np.arctan2(np.linalg.norm(hinge), up[2])
    if np.degrees(tilt) < np.interp(height, HEIGHTS, SMALLEST_TILTS):
        return None
    return cv2.Rodrigues(hinge * (tilt / np.sin(tilt)))[0]
