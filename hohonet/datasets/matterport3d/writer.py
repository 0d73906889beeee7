"""Matterport3D: per house, skyboxes, 18 z-depth views of each panorama and their cameras; and the scene lists."""

from functools import cache
from pathlib import Path
from string import ascii_letters, digits

import cv2
import numpy as np

from hohonet.data.images import write_image
from hohonet.data.synthetic.camera import Lens, dropouts, photograph
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.generate import Writer
from hohonet.data.synthetic.home import Home, Style, Tripod
from hohonet.files import write_text
from hohonet.geometry.rotation import Pinhole, orientation

FACE_ANGLES = np.radians([(-90, 90), (-90, 0), (0, 0), (90, 0), (180, 0), (-90, -90)])
MAX_TILT = np.radians(0.6)

DEPTH_PER_METRE = 4000
FOCAL_PER_ROW = 1076 / 1024
YAWS = np.radians(np.arange(6) * 60 - 30)
# The upper, level and lower camera: its pitch, and its metres forward of and above the middle of the rig.
CAMERAS = [(np.radians(41), 0.012, 0.034), (0.0, 0.004, 0.0), (np.radians(-41), 0.012, -0.034)]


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


class Matterport3DWriter(Writer):
    style = Style(furnished=0.85, workplaces=0.1)

    def write_home(self, home: Home, number: int) -> list[str]:
        chance = home.chance
        house, height = self.out / house_name(chance), chance.uniform(1.35, 1.6)
        areas = home.tour(self.panoramas)
        lines = ["dataset matterport", f"n_images {len(areas) * len(CAMERAS) * len(YAWS)}"]
        lines += ["depth_directory undistorted_depth_images", "color_directory undistorted_color_images"]
        for area in areas:
            tripod, uuid = home.tripod(area, height), chance.uuid()
            axes = write_skybox(house, uuid, home, tripod, self.height)
            for camera in range(len(CAMERAS)):
                lines += ["", *self._write_views(house, uuid, camera, home, tripod.position, axes)]
        write_text(house / "undistorted_camera_parameters" / f"{house.name}.conf", "\n".join(lines) + "\n")
        return [house.name]

    def write_lists(self, entries: list[list[str]]) -> None:
        for split, houses in self.by_split(entries, val=0.1, test=0.2).items():
            write_text(self.out / f"scenes_{split}.txt", "".join(f"{house}\n" for house in houses))

    def _write_views(
        self, house: Path, uuid: str, camera: int, home: Home, centre: np.ndarray, axes: np.ndarray
    ) -> list[str]:
        """Write one camera's six views, and return their block of the .conf file."""
        chance, (pitch, ahead, above) = home.chance, CAMERAS[camera]
        rows = max(self.height // 2, 16)
        columns, focal = round(1.25 * rows), FOCAL_PER_ROW * rows
        cx, cy = ((size - 1) / 2 + chance.either_way(0.01 * size) for size in (columns, rows))
        lines = [f"intrinsics_matrix {focal:.6f} 0 {cx:.6f}  0 {focal:.6f} {rows - 1 - cy:.6f}  0 0 1"]
        missed = np.hsplit(dropouts(chance, rows, len(YAWS) * columns), len(YAWS))
        for step, yaw in enumerate(YAWS):
            view = Pinhole(columns, rows, (focal, focal), (cx, cy), orientation(yaw, pitch) @ axes)
            position = centre + (0, ahead, above) @ orientation(yaw) @ axes
            # These rays have a z-depth of 1, so distances along them are z-depths.
            stored = np.rint(home.scene.sense(position, view.rays()) * DEPTH_PER_METRE)
            name = f"{uuid}_d{camera}_{step}.png"
            stored[missed[step] | (stored > np.iinfo(np.uint16).max)] = 0
            write_image(house / "undistorted_depth_images" / name, stored.astype(np.uint16))
            right, forward, up = view.axes
            to_world = " ".join(f"{value:.7f}" for value in np.c_[right, up, -forward, position].ravel())
            lines.append(f"scan {name} {uuid}_i{camera}_{step}.jpg {to_world} 0 0 0 1")
        return lines
