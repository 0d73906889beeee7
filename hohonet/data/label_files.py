"""Reading and writing labels: corner files, MatterportLayout's annotations, depth pictures and maps of classes.

In a corner file (`.layout.txt`, or `label_cor/`) each line is a column and a row in a 1024x512 panorama. A corner takes
two lines: the ceiling, then the floor.
"""

import io
import re
import threading
from pathlib import Path

import numpy as np

from hohonet.data.images import MAX_PIXELS, read_values
from hohonet.data.lists import fields_of, lines_of
from hohonet.data.record import UNLABELLED
from hohonet.data.source import MAX_TEXT_BYTES, MEGABYTE, SourceFile
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.clicked_corners import level_corners
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout

# Labels clicked by hand put a corner's two ends a few pixels apart; this share of the width is far past that.
MAX_LEAN = 0.02
MAX_BYTES = MEGABYTE  # of a corner file

SATURATED = 65535  # in a 16-bit depth picture, it means missing
# Renderers mark a ray that meets nothing with 1e10, or with the largest half-precision number, which this is.
NOWHERE = 65504
_PARSING = threading.Lock()  # on Python 3.11, two threads that parse an array's header at once can crash


def read_corners(
    file: Path | SourceFile, camera_height: float | None = None, image_height: int = CORNER_FILE_HEIGHT
) -> Layout:
    """Read the room in a corner file, at the assumed camera height unless one is given."""
    file = SourceFile.at(file) if isinstance(file, Path) else file
    return _layout(file, _corners_in(file), camera_height, image_height)


def read_levelled(file: SourceFile, camera_height: float | None, image_height: int) -> tuple[Layout, np.ndarray | None]:
    """Read a corner file's room, stood upright, and the orientation that levels its picture, or None if it is level."""
    corners, levelling = level_corners(_corners_in(file), image_height)
    return _layout(file, corners, camera_height, image_height), levelling


def holds_corners(file: SourceFile) -> bool:
    """Whether a text file is meant as corners, rightly or not: most of its lines are a few numbers."""
    if file.size > MAX_BYTES:
        return False
    lines = [line for line in file.read_bytes().replace(b"\0", b"").splitlines() if line.strip(b' \t,;"')]
    numbers = [len(re.findall(rb"\d[\d.eE+-]*", line)) for line in lines if re.fullmatch(rb'[\d\s.,;|"eE+-]+', line)]
    return sum(count in (2, 4) for count in numbers) > max(len(lines) / 2, 1)


def holds_annotation(file: SourceFile) -> bool:
    """Whether a file is meant as a JSON annotation in MatterportLayout's format."""
    return file.size <= MAX_TEXT_BYTES and b'"layoutPoints"' in file.read_bytes()


def read_annotation(file: SourceFile) -> Layout:
    """Read the whole room, hidden corners too, from a JSON annotation in MatterportLayout's format.

    In the file y is up and -z is ahead. Its 1.6 m camera is only a scale.
    """
    label = file.read_json()
    try:
        x, _, z = np.array([point["xyz"] for point in label["layoutPoints"]["points"]], dtype=float).T
        return Layout(np.stack([x, -z], axis=1), float(label["layoutHeight"]), float(label["cameraHeight"]))
    except KeyError as error:
        raise HohonetError(f"{file} has no {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise HohonetError(f"{file} is not a layout label: {error}") from None


def write_corners(path: Path, layout: Layout) -> None:
    """Write a room as a corner file."""
    write_text(path, "".join(f"{column:.2f} {row:.2f}\n" for column, row in layout.to_corners()))


def _layout(file: SourceFile, corners: np.ndarray, camera_height: float | None, image_height: int) -> Layout:
    try:
        layout = Layout.from_corners(corners, camera_height, image_height)
        _check_columns(corners[:, 0], 2 * image_height)
    except HohonetError as error:
        raise HohonetError(f"{file}: {error}") from None
    return layout


def _corners_in(file: SourceFile) -> np.ndarray:
    corners: list[tuple[float, float]] = []
    for number, line in lines_of(file, MAX_BYTES):
        fields = fields_of(line)
        is_title = not corners and bool(fields) and fields[0][0].isalpha() and fields[0].lower() != "nan"
        if fields and not is_title:
            try:
                column, row = map(float, fields)
            except ValueError:
                raise HohonetError(
                    f"{file}: line {number} is '{line[:60]}'; it must be a column and a row, such as 101.5 180.25"
                ) from None
            corners.append((column, row))
    return np.reshape(corners, (-1, 2))


def _check_columns(columns: np.ndarray, width: int) -> None:
    if not (abs(columns / width - 0.5) < 0.5 + MAX_LEAN).all():
        raise HohonetError(f"columns must lie between 0 and {width}")
    lean = abs(((columns[0::2] - columns[1::2]) / width + 0.5) % 1 - 0.5)
    if lean.max() > MAX_LEAN:
        raise HohonetError(f"the ceiling and the floor of corner {lean.argmax() + 1} are in different columns")


def read_depth(file: SourceFile, units_per_metre: float) -> np.ndarray:
    """Read a depth picture, `.npy` or `.exr` as (H, W) float32 metres; 0 is missing.

    Whole numbers are divided by `units_per_metre`, and floats are metres already.
    """
    read = {".npy": _read_array, ".exr": _read_exr}.get(file.path.suffix.lower(), read_values)
    stored = read(file).squeeze()
    if stored.ndim != 2 or stored.dtype.itemsize < 2 or stored.dtype.kind not in "uif":
        raise HohonetError(f"{file} is not a depth map: it must have one channel, of 16 bits or of floats")
    if stored.dtype.kind == "f":
        return known_depth(stored).astype(np.float32)
    known = (stored != SATURATED) & (stored != np.iinfo(stored.dtype).max) & (stored > 0)
    return known_depth((stored * known).astype(np.float32) / np.float32(units_per_metre))


def known_depth(metres: np.ndarray) -> np.ndarray:
    """Depth with 0 in place of every other way to say missing: NaN, infinity, a negative number or a huge one."""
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
        with _PARSING:
            return np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise HohonetError(f"{file} is not a NumPy array of numbers: {error}") from None


def read_classes(file: SourceFile, first: int, count: int, advice: str = "") -> np.ndarray:
    """Read a label map as (H, W) uint8 classes from 0. The file numbers its `count` classes from `first`.

    `advice` ends the message for a file that holds other numbers.
    """
    stored = read_values(file)
    if stored.ndim == 3 and (stored[..., :3] == stored[..., :1]).all():
        stored = stored[..., 0]
    if stored.ndim != 2:
        raise HohonetError(f"{file} holds colours; a label map is a grey or palette picture of class numbers")
    classes = np.where((stored == UNLABELLED) | (stored < first), UNLABELLED, stored.astype(np.int32) - first)
    if (strange := stored[(classes >= count) & (classes != UNLABELLED)]).size:
        raise HohonetError(
            f"{file} holds the class {strange[0]}; classes are {first} to {first + count - 1}, "
            f"and {UNLABELLED} is unlabelled{advice}"
        )
    return classes.astype(np.uint8)
