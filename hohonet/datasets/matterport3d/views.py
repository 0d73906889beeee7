"""A Matterport3D panorama's 18 perspective views: their cameras, and stitching their depth to fit its skybox."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hohonet.data.label_files import read_depth
from hohonet.data.lists import fields_of, lines_of
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.rotation import Pinhole
from hohonet.geometry.sphere import pixel_rays

DEPTH_VIEW = re.compile(r"(?P<uuid>[0-9a-f]{32})_d(?P<camera>[0-2])_(?P<stop>[0-5])\.png$")
LEVEL_CAMERA = 1
STOPS = 6

UNITS_PER_METRE = 4000
TYPICAL_DISTANCE = 2.0
PARALLAX_MARGIN = np.radians(3)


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


def register_depth(rig: Rig, files: Mapping[tuple[int, int], SourceFile], height: int) -> np.ndarray:
    """(H, 2H) float32 metres. Where views overlap, the most direct is used: a mean would blur edges."""
    rays = pixel_rays(height).reshape(-1, 3)
    depth, directness = np.zeros((2, len(rays)), dtype=np.float32)
    for key, view in in_skybox_frame(rig).items():
        if key not in files:
            raise HohonetError(f"its depth view {key[0]}_{key[1]} is missing")
        z_depth = read_depth(files[key], UNITS_PER_METRE)
        camera = view.pinhole(*z_depth.shape)
        size = np.array([camera.width, camera.height])
        if abs(camera.centre / size - 0.5).max() > 0.2 or min(camera.focal) <= 0:
            raise HohonetError(f"{files[key]} is {size[0]}x{size[1]}, which does not fit its intrinsics in the .conf")
        reach = np.arctan(np.hypot(*((size / 2 + abs(camera.centre - size / 2)) / camera.focal))) + PARALLAX_MARGIN
        facing = rays @ view.axes[1].astype(np.float32)
        pixels = np.flatnonzero(facing > np.maximum(directness, np.float32(np.cos(reach))))
        distance = _distances(rays[pixels], camera, view.position.astype(np.float32), z_depth)
        seen = pixels[distance > 0]
        depth[seen], directness[seen] = distance[distance > 0], facing[seen]
    return depth.reshape(height, 2 * height)


def _distances(rays: np.ndarray, camera: Pinhole, position: np.ndarray, z_depth: np.ndarray) -> np.ndarray:
    """How far the view's surface is along each ray from the origin, or 0.

    The camera stands a few centimetres off the origin, so which pixel a ray meets depends on the answer: guess, look
    the distance up, and look again.
    """
    distance = np.full(len(rays), TYPICAL_DISTANCE, dtype=np.float32)
    for _ in range(2):
        offsets = rays * distance[:, None] - position
        column, row, guessed = camera.project(offsets)
        inside = (abs(column - (camera.width - 1) / 2) <= camera.width / 2) & (guessed > 0)
        inside &= abs(row - (camera.height - 1) / 2) <= camera.height / 2
        measured = z_depth[_nearest(row, camera.height), _nearest(column, camera.width)]
        points = position + offsets * (measured / np.maximum(guessed, 1e-6))[:, None]
        distance = np.where(measured > 0, np.sqrt(np.einsum("ij,ij->i", points, points)), distance)
    return distance * (inside & (measured > 0))


def _nearest(coordinate: np.ndarray, size: int) -> np.ndarray:
    return np.rint(coordinate.clip(0, size - 1)).astype(np.intp)
