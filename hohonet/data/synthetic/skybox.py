"""What the two Matterport formats share: house names, a tripod that is not quite level, and the six cube faces."""

from functools import cache
from pathlib import Path
from string import ascii_letters, digits

import cv2
import numpy as np

from hohonet.data.images import write_image
from hohonet.data.synthetic.camera import Lens, photograph
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.home import Home, Tripod
from hohonet.geometry.projections import Pinhole
from hohonet.geometry.rotation import orientation

FACE_ANGLES = np.radians([(-90, 90), (-90, 0), (0, 0), (90, 0), (180, 0), (-90, -90)])
MAX_TILT = np.radians(0.6)


def house_name(chance: Chance) -> str:
    return "".join(chance.choices(ascii_letters + digits, k=11))


def write_skybox(house: Path, uuid: str, home: Home, tripod: Tripod, height: int) -> np.ndarray:
    """Write faces with enough pixels for a panorama of this height, and return the skybox's axes as rows."""
    chance = home.chance
    axes = orientation(0, chance.either_way(MAX_TILT), chance.either_way(MAX_TILT)) @ tripod.axes
    faces = photograph(home.scene, tripod.position, axes, _lens(7 * height // 8), chance).image
    for number, face in enumerate(faces):
        path = house / "matterport_skybox_images" / f"{uuid}_skybox{number}_sami.jpg"
        write_image(path, _blur_pole(face) if FACE_ANGLES[number, 1] else face, quality=95)
    return axes


@cache
def _lens(size: int) -> Lens:
    faces = [Pinhole.square(size, np.pi / 2, orientation(*angles)) for angles in FACE_ANGLES]
    return Lens.of(np.stack([face.rays() for face in faces]), 2 / size)


def _blur_pole(face: np.ndarray) -> np.ndarray:
    """The real rig sees neither pole, and fills them in."""
    across = np.linspace(-1, 1, len(face), dtype=np.float32)
    sharp = (10 * (np.hypot(across, across[:, None]) - 0.35)).clip(0, 1)
    return cv2.blendLinear(face, cv2.blur(face, (len(face) // 6,) * 2), sharp, 1 - sharp)
