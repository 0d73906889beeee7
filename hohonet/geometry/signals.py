"""A layout network's per-column signals: boundary (2, W) in radians, positive downward, and corner (W,) probability."""

import numpy as np
from numpy.typing import ArrayLike

from hohonet.errors import HohonetError

MIN_WIDTH, MAX_WIDTH = 8, 16384
# Radians. An untrained network puts boundaries on the horizon or past it, where walls would be endlessly far.
MARGIN = 0.02


def boundary_slopes(boundary: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The rise to the ceiling and the drop to the floor per metre of each column's distance; always positive."""
    boundary = np.asarray(boundary, dtype=np.float64)
    if boundary.ndim != 2 or len(boundary) != 2 or not MIN_WIDTH <= boundary.shape[1] <= MAX_WIDTH:
        raise HohonetError(f"a boundary must be (2, W) with W from {MIN_WIDTH} to {MAX_WIDTH}, not {boundary.shape}")
    _require_finite(boundary, "boundary")
    rise, drop = np.tan(np.clip([-boundary[0], boundary[1]], MARGIN, np.pi / 2 - MARGIN))
    return rise, drop


def corner_probability(corner: ArrayLike, width: int) -> np.ndarray:
    corner = np.asarray(corner, dtype=np.float64)
    if corner.shape != (width,):
        raise HohonetError(f"the corner signal must be ({width},), one value per boundary column, not {corner.shape}")
    _require_finite(corner, "corner signal")
    return corner.clip(0, 1)


def peaks(signal: np.ndarray, window: int) -> np.ndarray:
    """The columns that are the highest of the `window` around them, highest first. The two ends are neighbours."""
    padded = np.pad(signal, (window // 2, (window - 1) // 2), mode="wrap")
    columns = np.flatnonzero(signal == np.lib.stride_tricks.sliding_window_view(padded, len(signal)).max(axis=0))
    return columns[np.argsort(-signal[columns], kind="stable")]


def _require_finite(signal: np.ndarray, name: str) -> None:
    if not np.isfinite(signal).all():
        raise HohonetError(f"the {name} holds NaN or infinity; the model that gave it may have diverged")
