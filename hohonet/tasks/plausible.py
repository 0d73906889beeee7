"""Whether another method's saved predictions are in our units, judged by a few of them with their truths.

A poor method must still be scored. So predictions are doubted only where, read in other usual units, they are good.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from hohonet.errors import HohonetError
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout

# No method that follows a room's shape is off by more than this factor in most rooms. 1/512 m is off by 1.95.
WORST_SCALE = 1.7
# Predictions follow their truth if, once scaled, they miss it by under this share of what one constant would.
FOLLOWS = 0.6
PICTURE_HEIGHTS = (128, 256, 320, 384, 400, 448, 480, 500, 540, 600, 640, 720, 768, 1024)
BOUNDARY_COLUMNS = 256
# The mean angle by which a good layout's edges miss the true ones, at most.
GOOD_MISS = np.radians(2.5)


def doubt_depth(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> str | None:
    """From (prediction, truth) in metres: what is wrong with the predictions' unit, if anything."""
    offsets, follows = [], []
    for predicted, true in pairs:
        if (valid := (predicted > 0) & (true > 0)).any():
            errors, truth = np.log(predicted[valid] / true[valid]), np.log(true[valid])
            offsets.append(np.median(errors))
            follows.append(np.mean(abs(errors - offsets[-1])) < FOLLOWS * np.mean(abs(truth - np.median(truth))))
    if not offsets or np.mean(follows) <= 0.5 or abs(offset := np.median(offsets)) < np.log(WORST_SCALE):
        return None
    return (
        f"they have the shape of the true depth, but {np.exp(offset):.2g} times its size, as if they were in units of "
        f"1/{1000 * np.exp(offset):.0f} m. Save them in millimetres, or score them by the protocol `median` alone"
    )


def doubt_corners(pairs: Sequence[tuple[Layout, Layout]]) -> str | None:
    """From (prediction, truth): the size of picture whose pixels the corners count, if it is not ours."""
    if not pairs:
        return None
    misses = {height: np.median([_miss(*pair, height) for pair in pairs]) for height in PICTURE_HEIGHTS}
    height = min(misses, key=misses.__getitem__)
    if misses[height] >= min(GOOD_MISS, np.median([_miss(*pair, CORNER_FILE_HEIGHT) for pair in pairs]) / 2):
        return None
    return (
        f"their corners fit the true rooms far better as pixels of a picture of about {2 * height}x{height}. "
        f"Scale them to {2 * CORNER_FILE_HEIGHT}x{CORNER_FILE_HEIGHT}"
    )


def _miss(predicted: Layout, true: Layout, height: int) -> float:
    """The mean angle between their ceilings' and floors' edges, if the prediction counts pixels of this height."""
    with suppress(HohonetError):
        if (corners := predicted.to_corners())[:, 0].max() <= 2 * height:
            meant = Layout.from_corners(corners, image_height=height)
            return float(np.mean(abs(meant.boundary(BOUNDARY_COLUMNS) - true.boundary(BOUNDARY_COLUMNS))))
    return np.inf
