"""A panorama's depth views, gathered into one map of ray distance from the skybox's centre."""

from collections.abc import Mapping

import numpy as np

from hohonet.data.depth_files import read_depth
from hohonet.data.matterport.cameras import Rig, in_skybox_frame
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.projections import Pinhole
from hohonet.geometry.sphere import pixel_rays

UNITS_PER_METRE = 4000
TYPICAL_DISTANCE = 2.0
PARALLAX_MARGIN = np.radians(3)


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
