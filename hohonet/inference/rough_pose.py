"""Where a second panorama was taken, as a user types it."""

import math
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from hohonet.data.gpano import Window, parse_field_of_view
from hohonet.data.images import opened, turned_size
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.pose import Pose
from hohonet.geometry.registration import pose_from_floor_points
from hohonet.inference.scale import check_camera_height
from hohonet.inference.views import Picture, make_view


def parse_pose(text: str) -> Pose:
    x, y, degrees = _numbers(text, 3, "--pose", "X,Y,DEGREES, such as 1.5,-0.4,30")
    return Pose(x, y, math.radians(degrees))


def pose_from_pixels(
    points: Sequence[str],
    panoramas: Sequence[Picture],
    camera_height: float | None = None,
    field_of_view: str | None = None,
) -> Pose:
    """From two or more spots on the floor, each as "column,row,column,row" in the two panoramas."""
    if len(points) < 2:
        raise HohonetError("one floor point does not fix a pose; give --point twice or more")
    pixels = np.array([_numbers(text, 4, "--point", "COLUMN,ROW in A, then COLUMN,ROW in B") for text in points])
    floors = [
        check_camera_height(camera_height) * _on_the_floor(column, row, panorama, parse_field_of_view(field_of_view))
        for (column, row), panorama in zip(pixels.T.reshape(2, 2, -1), panoramas, strict=True)
    ]
    return pose_from_floor_points(*floors)


def _on_the_floor(column: np.ndarray, row: np.ndarray, panorama: Picture, stated: Window | None) -> np.ndarray:
    """(N, 2) in camera heights, around the upright camera, from the pixels of the picture as a viewer shows it."""
    view = make_view(panorama, stated=stated)
    if isinstance(panorama, str | PathLike):
        with opened(Path(panorama)) as stored:
            width, height = turned_size(stored)
    else:
        height, width = panorama.shape[:2]
    window = view.photo.window
    longitude = np.pi * (window.left + window.width * (column + 0.5) / width - 1)
    rays = sphere.angles_to_rays(longitude, np.pi * (0.5 - window.top - window.height * (row + 0.5) / height))
    rays = rays if view.levelling is None else rays @ view.levelling.T
    if not ((rays[:, 2] < 0) & (row >= 0) & (row < height) & (column >= 0) & (column < width)).all():
        raise HohonetError(f"a floor point must lie below the horizon of its {width}x{height} panorama")
    return rays[:, :2] / -rays[:, 2:]


def _numbers(text: str, count: int, option: str, form: str) -> list[float]:
    try:
        numbers = [float(field) for field in re.findall(r"[^\s,;()\[\]°]+", text.replace("\N{MINUS SIGN}", "-"))]
    except ValueError:
        numbers = []
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise HohonetError(f"{option} is '{text}'; it must be {count} numbers with decimal points: {form}")
    return numbers
