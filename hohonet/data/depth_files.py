"""Depth as datasets store it: whole numbers in a 16-bit picture, or metres in a float array."""

import io

import numpy as np

from hohonet.data.images import read_values
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError

SATURATED = 65535


def read_depth(file: SourceFile, units_per_metre: float) -> np.ndarray:
    """(H, W) float32 metres; 0 is missing. Whole numbers are in the given units, and floats are metres already."""
    stored = (_read_array(file) if file.path.suffix.lower() == ".npy" else read_values(file)).squeeze()
    if stored.ndim != 2 or stored.dtype.itemsize < 2 or stored.dtype.kind not in "uif":
        raise HohonetError(f"{file} is not a depth map: it must have one channel, of 16 bits or of floats")
    if stored.dtype.kind == "f":
        return np.where(np.isfinite(stored) & (stored > 0), stored, 0).astype(np.float32)
    return (stored * ((stored != SATURATED) & (stored > 0))).astype(np.float32) / np.float32(units_per_metre)


def _read_array(file: SourceFile) -> np.ndarray:
    content = io.BytesIO(file.read_bytes())
    try:
        return np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise HohonetError(f"{file} is not a NumPy array of numbers: {error}") from None
