"""Depth as datasets store it: whole numbers in a 16-bit picture, or metres in a float array or an EXR file."""

import io

import numpy as np

from hohonet.data.images import MAX_PIXELS, read_values
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError

SATURATED = 65535
# Renderers mark a ray that meets nothing with 1e10, or with the largest half-precision number, which this is.
NOWHERE = 65504


def read_depth(file: SourceFile, units_per_metre: float) -> np.ndarray:
    """(H, W) float32 metres; 0 is missing. Whole numbers are in the given units, and floats are metres already."""
    read = {".npy": _read_array, ".exr": _read_exr}.get(file.path.suffix.lower(), read_values)
    stored = read(file).squeeze()
    if stored.ndim != 2 or stored.dtype.itemsize < 2 or stored.dtype.kind not in "uif":
        raise HohonetError(f"{file} is not a depth map: it must have one channel, of 16 bits or of floats")
    if stored.dtype.kind == "f":
        return known_depth(stored).astype(np.float32)
    known = (stored != SATURATED) & (stored != np.iinfo(stored.dtype).max) & (stored > 0)
    return known_depth((stored * known).astype(np.float32) / np.float32(units_per_metre))


def known_depth(metres: np.ndarray) -> np.ndarray:
    """With 0 for each of the other ways to say missing: NaN, infinity, a negative number or a huge one."""
    return np.where((metres > 0) & (metres < NOWHERE), metres, 0)


def _read_exr(file: SourceFile) -> np.ndarray:
    """The channel that is named for depth, or else what all the colour channels hold."""
    import OpenEXR

    content = file.read_bytes()
    try:
        low, high = OpenEXR.File(io.BytesIO(content), header_only=True).header()["dataWindow"]
        if np.prod(high.astype(float) - low + 1) > MAX_PIXELS:
            raise HohonetError(f"{file} has more than {MAX_PIXELS // 10**6} megapixels; shrink it first")
        stored = OpenEXR.File(io.BytesIO(content), separate_channels=True).channels()
    except HohonetError:
        raise
    except (RuntimeError, ValueError, IndexError):
        raise HohonetError(f"{file} is not an EXR file, or is cut short") from None
    channels = {name.lower(): channel.pixels for name, channel in stored.items() if name.lower() != "a"}
    # Blender calls its pass `ViewLayer.Depth.Z`, and a normal has a Z too.
    named = [name for name in channels if name == "z" or "depth" in name]
    first, *others = [channels[name] for name in named or channels] or [np.empty(0)]
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise HohonetError(f"{file} is not a depth map: its channels ({', '.join(stored)}) differ, and none is Z")
    return np.asarray(first)


def _read_array(file: SourceFile) -> np.ndarray:
    content = io.BytesIO(file.read_bytes())
    try:
        return np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise HohonetError(f"{file} is not a NumPy array of numbers: {error}") from None
