"""Matterport3D: per house, skyboxes, 18 z-depth views of each panorama and their cameras; and the scene lists."""

from pathlib import Path

import numpy as np

from hohonet.data.images import write_image
from hohonet.data.synthetic.camera import dropouts
from hohonet.data.synthetic.home import Home, Style
from hohonet.data.synthetic.skybox import house_name, write_skybox
from hohonet.data.synthetic.writer import Writer
from hohonet.files import write_text
from hohonet.geometry.projections import Pinhole
from hohonet.geometry.rotation import orientation

DEPTH_PER_METRE = 4000
FOCAL_PER_ROW = 1076 / 1024
YAWS = np.radians(np.arange(6) * 60 - 30)
# The upper, level and lower camera: its pitch, and its metres forward of and above the middle of the rig.
CAMERAS = [(np.radians(41), 0.012, 0.034), (0.0, 0.004, 0.0), (np.radians(-41), 0.012, -0.034)]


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
