"""A skybox's six faces, stitched into a panorama."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

import cv2
import numpy as np

from hohonet.data.images import read_image
from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.rotation import Pinhole, orientation
from hohonet.geometry.sphere import pixel_rays

FACE = re.compile(r"(?P<uuid>[0-9a-f]{32})_skybox(?P<face>[0-5])_sami\.jpg$")
YAW_AND_PITCH = ((-90, 90), (-90, 0), (0, 0), (90, 0), (180, 0), (-90, -90))
# Stitching is done at up to twice the height asked for, so that shrinking averages; past this it gains nothing.
OVERSAMPLED_HEIGHT = 1024

Skybox = Mapping[int, SourceFile]


def find_skyboxes(source: Source) -> dict[str, Skybox]:
    """The faces that are there, by panorama."""
    skyboxes: dict[str, dict[int, SourceFile]] = defaultdict(dict)
    for file in source.files:
        if match := FACE.search(file.name.lower()):
            skyboxes[match["uuid"]][int(match["face"])] = file
    return dict(skyboxes)


def read_skybox(skybox: Skybox, at_least: int) -> np.ndarray:
    """(H, 2H, 3) uint8, with H `at_least` where the faces have that much detail. Face 2 is its centre."""
    if missing := [face for face in range(6) if face not in skybox]:
        raise HohonetError(f"face {missing[0]} of its skybox is missing")
    faces = [read_image(skybox[face], at_least) for face in range(6)]
    size = len(faces[0])
    for number, face in enumerate(faces):
        if face.shape[:2] != (size, size):
            raise HohonetError(f"{skybox[number]} is not a square of the same size as its skybox's other faces")
    height = min(2 * size, max(at_least, OVERSAMPLED_HEIGHT))
    return cv2.remap(np.concatenate(faces), *_lookup(size, height), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(maxsize=1)
def _lookup(size: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of the panorama's pixels lies on the faces, stacked one above another."""
    cameras = [Pinhole.square(size, np.pi / 2, orientation(*np.radians(angles))) for angles in YAW_AND_PITCH]
    rays = pixel_rays(height)
    nearest = (rays @ np.array([camera.axes[1] for camera in cameras], dtype=np.float32).T).argmax(axis=-1)
    columns, rows = np.empty((2, height, 2 * height), dtype=np.float32)
    for face, camera in enumerate(cameras):
        seen = nearest == face
        column, row, _ = camera.project(rays[seen])
        columns[seen], rows[seen] = column, row.clip(0, size - 1) + face * size
    return columns, rows
