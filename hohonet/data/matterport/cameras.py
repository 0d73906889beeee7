"""A house's `.conf` file: the intrinsics and the pose of every view."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hohonet.data.lists import fields_of, lines_of
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.projections import Pinhole

DEPTH_VIEW = re.compile(r"(?P<uuid>[0-9a-f]{32})_d(?P<camera>[0-2])_(?P<stop>[0-5])\.png$")
LEVEL_CAMERA = 1
STOPS = 6


@dataclass(frozen=True, eq=False, slots=True)
class View:
    """`axes` are its right, forward and up as rows. `centre` counts rows from the bottom, as the file does."""

    focal: tuple[float, float]
    centre: tuple[float, float]
    axes: np.ndarray
    position: np.ndarray

    def pinhole(self, height: int, width: int) -> Pinhole:
        return Pinhole(width, height, self.focal, (self.centre[0], height - 1 - self.centre[1]), self.axes)


Rig = Mapping[tuple[int, int], View]  # by camera (up, level, down) and by stop of the tripod's turn


def read_rigs(file: SourceFile) -> dict[str, Rig]:
    """The views of each panorama, in the house's frame."""
    rigs: dict[str, dict[tuple[int, int], View]] = defaultdict(dict)
    intrinsics = None
    for number, line in lines_of(file):
        keyword, *fields = fields_of(line.lower()) or [""]
        try:
            if keyword == "intrinsics_matrix":
                intrinsics = _matrix(fields, 3)
            elif keyword == "scan":
                if not fields or not (match := DEPTH_VIEW.search(fields[0])):
                    raise ValueError("'scan' must be followed by a depth view, <uuid>_d<0-2>_<0-5>.png")
                rigs[match["uuid"]][int(match["camera"]), int(match["stop"])] = _view(
                    intrinsics, _matrix(fields[2:], 4)
                )
        except ValueError as error:
            raise HohonetError(f"{file}, line {number}: {error}") from None
    if not rigs:
        raise HohonetError(f"{file} has no 'scan' line")
    return dict(rigs)


def in_skybox_frame(rig: Rig) -> Rig:
    """The same views around the skybox's centre. Its up is the tripod's spin axis; its left is the last level view."""
    if missing := [stop for stop in range(STOPS) if (LEVEL_CAMERA, stop) not in rig]:
        raise HohonetError(f"its .conf file has no pose for view {LEVEL_CAMERA}_{missing[0]}")
    level = [rig[LEVEL_CAMERA, stop] for stop in range(STOPS)]
    forward = np.array([view.axes[1] for view in level])
    up = np.cross(np.roll(forward, -1, axis=0), forward).sum(axis=0)
    ahead = np.cross(forward[-1], up)
    if np.linalg.norm(ahead) < 1:
        raise HohonetError("the poses of its level views do not turn about one axis")
    frame = np.stack([np.cross(ahead, up), ahead, up])
    frame /= np.linalg.norm(frame, axis=1, keepdims=True)
    centre = np.mean([view.position for view in level], axis=0)
    return {
        key: replace(view, axes=view.axes @ frame.T, position=frame @ (view.position - centre))
        for key, view in rig.items()
    }


def _matrix(fields: list[str], size: int) -> np.ndarray:
    if len(fields) != size**2:
        raise ValueError(f"expected {size**2} numbers with decimal points, and found {len(fields)}")
    matrix = np.array(fields, dtype=float).reshape(size, size)
    if not np.isfinite(matrix).all():
        raise ValueError("a number is not finite")
    return matrix


def _view(intrinsics: np.ndarray | None, pose: np.ndarray) -> View:
    if intrinsics is None:
        raise ValueError("no 'intrinsics_matrix' line comes before it")
    (fx, _, cx), (_, fy, cy), _ = intrinsics.tolist()
    right, up, backward, position = pose[:3].T
    return View((fx, fy), (cx, cy), np.array([right, -backward, up]), position)
