"""MatterportLayout: Matterport3D's skyboxes, `label_data/` in each panorama's aligned frame, and `data_list/`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hohonet.data.synthetic.generate import Writer
from hohonet.data.synthetic.home import Home, Style, Tripod
from hohonet.data.synthetic.plan import Wall
from hohonet.datasets.matterport3d.writer import house_name, write_skybox
from hohonet.files import write_json, write_text

CAMERA_HEIGHT = 1.6


class MatterportLayoutWriter(Writer):
    style = Style(furnished=0.7, workplaces=0.1, manhattan=True)
    cells_per_panorama = 1.0

    def write_home(self, home: Home, number: int) -> list[str]:
        chance = home.chance
        house, height = house_name(chance), chance.uniform(1.35, 1.6)
        # Rooms take turns, not their parts: most real labels are of plain rooms.
        rooms = list(dict.fromkeys(area.room for area in home.tour(len(home.areas))))
        listed = []
        for stop in range(self.panoramas):
            area = chance.choice([area for area in home.areas if area.room is rooms[stop % len(rooms)]])
            tripod, uuid = home.tripod(area, height), chance.uuid()
            write_skybox(self.out / house, uuid, home, tripod, self.height)
            write_json(self.out / "label_data" / f"{house}_{uuid}_label.json", _label(tripod))
            listed.append(f"{house} {uuid}")
        return listed

    def write_lists(self, entries: list[list[str]]) -> None:
        for split, lines in self.by_split(entries, val=0.08, test=0.2).items():
            write_text(self.out / "data_list" / f"mp3d_{split}.txt", "".join(f"{line}\r\n" for line in lines))


def _label(tripod: Tripod) -> dict[str, Any]:
    """The whole room, from a camera given the smallest turn that aligns it with the walls. Labels look along -z."""
    pose, room, scale = tripod.pose, tripod.area.room, CAMERA_HEIGHT / tripod.height
    aligned = replace(pose, angle=pose.angle - math.remainder(pose.angle, math.pi / 2))
    corners = (aligned.inverse().apply(room.rings[0][::-1]) * (scale, -scale)).round(6)
    points = [
        {"coords": [math.atan2(x, -z) / math.tau + 0.5, 0.5], "xyz": [x, 0.0, z], "id": index}
        for index, (x, z) in enumerate(corners.tolist())
    ]
    walls = [_wall(corners, index) for index in range(len(corners))]
    return {
        "cameraHeight": CAMERA_HEIGHT,
        "layoutHeight": room.height * scale,
        "layoutObj2ds": {"num": 0, "obj2ds": []},
        "layoutPoints": {"num": len(points), "points": points},
        "layoutWalls": {"num": len(walls), "walls": walls},
        "panoId": "nothing",
    }


def _wall(corners: np.ndarray, index: int) -> dict[str, Any]:
    ends = [index, (index + 1) % len(corners)]
    wall = Wall(*corners[ends])
    normal = [float(wall.inward[0]), 0.0, float(wall.inward[1])]
    plane = [*normal, float(-wall.inward @ wall.start)]
    return {"id": index, "normal": normal, "planeEquation": plane, "pointsIdx": ends, "width": wall.length}
