"""Layouts as text: HorizonNet's `label_cor` files, our `.layout.txt` of the same form, and PanoAnnotator's JSON.

In the first two, each line is a column and a row in a 1024x512 panorama. A corner takes two lines: the ceiling, then
the floor.
"""

import re
from pathlib import Path

import numpy as np

from hohonet.data.lists import fields_of, lines_of
from hohonet.data.source import MAX_TEXT_BYTES, MEGABYTE, SourceFile
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.clicked_corners import level_corners
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout

# Labels clicked by hand put a corner's two ends a few pixels apart; this share of the width is far past that.
MAX_LEAN = 0.02
MAX_BYTES = MEGABYTE


def read_corners(
    file: Path | SourceFile, camera_height: float | None = None, image_height: int = CORNER_FILE_HEIGHT
) -> Layout:
    """The room in a corner file, at the assumed camera height unless one is given."""
    file = SourceFile.at(file) if isinstance(file, Path) else file
    return _layout(file, _corners_in(file), camera_height, image_height)


def read_levelled(file: SourceFile, camera_height: float | None, image_height: int) -> tuple[Layout, np.ndarray | None]:
    """The upright room, and the orientation that stands its picture upright too, if the corners show a tilt."""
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
    return file.size <= MAX_TEXT_BYTES and b'"layoutPoints"' in file.read_bytes()


def read_annotation(file: SourceFile) -> Layout:
    """The whole room, hidden corners too. In the file y is up and -z is ahead; its 1.6 m camera is only a scale."""
    label = file.read_json()
    try:
        x, _, z = np.array([point["xyz"] for point in label["layoutPoints"]["points"]], dtype=float).T
        return Layout(np.stack([x, -z], axis=1), float(label["layoutHeight"]), float(label["cameraHeight"]))
    except KeyError as error:
        raise HohonetError(f"{file} has no {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise HohonetError(f"{file} is not a layout label: {error}") from None


def write_corners(path: Path, layout: Layout) -> None:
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
