"""Layouts as text: HorizonNet's `label_cor` files, and our `.layout.txt`, which has the same form.

Each line is a column and a row in a 1024x512 panorama. A corner takes two lines: the ceiling, then the floor.
"""

from pathlib import Path

import numpy as np

from hohonet.data.lists import fields_of, lines_of
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout

# Labels clicked by hand put a corner's two ends a few pixels apart; this share of the width is far past that.
MAX_LEAN = 0.02


def read_corners(
    file: Path | SourceFile, camera_height: float | None = None, image_height: int = CORNER_FILE_HEIGHT
) -> Layout:
    """The room in a corner file, at the assumed camera height unless one is given."""
    lines = list(lines_of(SourceFile.at(file) if isinstance(file, Path) else file))
    try:
        corners = _parse(lines)
        layout = Layout.from_corners(corners, camera_height, image_height)
        _check_columns(corners[:, 0], 2 * image_height)
    except HohonetError as error:
        raise HohonetError(f"{file}: {error}") from None
    return layout


def write_corners(path: Path, layout: Layout) -> None:
    write_text(path, "".join(f"{column:.2f} {row:.2f}\n" for column, row in layout.to_corners()))


def _parse(lines: list[tuple[int, str]]) -> np.ndarray:
    corners: list[tuple[float, float]] = []
    for number, line in lines:
        fields = fields_of(line)
        is_title = not corners and bool(fields) and fields[0][0].isalpha() and fields[0].lower() != "nan"
        if fields and not is_title:
            try:
                column, row = map(float, fields)
            except ValueError:
                raise HohonetError(
                    f"line {number} is '{line[:60]}'; it must be a column and a row, such as 101.5 180.25"
                ) from None
            corners.append((column, row))
    return np.reshape(corners, (-1, 2))


def _check_columns(columns: np.ndarray, width: int) -> None:
    if not (abs(columns / width - 0.5) < 0.5 + MAX_LEAN).all():
        raise HohonetError(f"columns must lie between 0 and {width}")
    lean = abs(((columns[0::2] - columns[1::2]) / width + 0.5) % 1 - 0.5)
    if lean.max() > MAX_LEAN:
        raise HohonetError(f"the ceiling and the floor of corner {lean.argmax() + 1} are in different columns")
