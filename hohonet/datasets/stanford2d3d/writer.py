"""Stanford 2D-3D-Semantics: `area_N/pano/{rgb,depth,semantic,pose}/`, the label table and the layout subset."""

import numpy as np

from hohonet.data.images import write_image
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.data.synthetic.camera import dropouts, panorama_lens, photograph
from hohonet.data.synthetic.generate import Writer
from hohonet.data.synthetic.home import Home, Style, Tripod
from hohonet.files import write_json, write_text
from hohonet.geometry.sphere import latitudes

# In this order, three homes already give each fold a test home and the layout subset its three splits.
AREAS = ("5a", "2", "3", "1", "4", "6", "5b")
BLACK_POLES_FROM = np.radians(68)
DEPTH_PER_METRE = 512
MISSING_DEPTH = 65535
LAYOUT_SUBSET_SHARE = 0.6
# Instances are spaced out in the table, so that a reader must decode both green and blue.
INSTANCES_PER_CLASS = 40


class Stanford2D3DWriter(Writer):
    style = Style(furnished=1, workplaces=0.7)

    def write_home(self, home: Home, number: int) -> list[str]:
        chance, area = home.chance, AREAS[number % len(AREAS)]
        height = chance.uniform(1.3, 1.6)
        listed = []
        for stop, place in enumerate(home.tour(self.panoramas)):
            tripod, uuid = home.tripod(place, height), chance.uuid()
            room = f"{place.use}_{100 * (number // len(AREAS)) + home.areas.index(place) + 1}"
            stem = f"camera_{uuid}_{room}_frame_equirectangular_domain_"
            folder = self.out / f"area_{area}" / "pano"
            for kind, pixels in self._pictures(home, tripod, number).items():
                write_image(folder / kind / f"{stem}{kind}.png", pixels)
            write_json(folder / "pose" / f"{stem}pose.json", _pose(tripod, uuid, f"{room}_{area[0]}"))
            if stop < LAYOUT_SUBSET_SHARE * self.panoramas:
                listed.append(f"{stem}.png")
        return listed

    def write_lists(self, entries: list[list[str]]) -> None:
        instances = [f"{name}_{n + 1}_office_1_1" for name in CLASSES for n in range(INSTANCES_PER_CLASS)]
        write_json(self.out / "semantic_labels.json", ["<UNK>_0_<UNK>_0_0", *instances])
        for area in "123456":
            homes = [names for number, names in enumerate(entries) if AREAS[number % len(AREAS)][0] == area]
            write_text(self.out / f"pano_id_area_{area}.txt", "".join(f"{n}\n" for names in homes for n in names))

    def _pictures(self, home: Home, tripod: Tripod, number: int) -> dict[str, np.ndarray]:
        photo = photograph(home.scene, tripod.position, tripod.axes, panorama_lens(self.height), home.chance)
        image, depth, semantic = photo.image[0], photo.depth[0], photo.semantic[0]
        image[np.abs(latitudes(self.height)) > BLACK_POLES_FROM] = 0
        missing = dropouts(home.chance, *depth.shape) | (semantic == UNLABELLED)
        instances = 1 + np.arange(len(CLASSES)) * INSTANCES_PER_CLASS + number % INSTANCES_PER_CLASS
        colours = np.full((256, 3), 0x0D, np.uint8)
        colours[: len(CLASSES)] = np.stack([instances >> 16, instances >> 8, instances & 255], axis=1)
        return {
            "rgb": image,
            "depth": np.where(missing, MISSING_DEPTH, np.rint(depth * DEPTH_PER_METRE)).astype(np.uint16),
            "semantic": colours.take(np.where(missing, UNLABELLED, semantic), axis=0),
        }


def _pose(tripod: Tripod, uuid: str, room: str) -> dict[str, object]:
    right, forward, up = tripod.axes
    rotation = np.stack([right, -up, forward])
    return {
        "camera_uuid": uuid,
        "point_uuid": uuid,
        "room": room,
        "frame_num": "equirectangular",
        "camera_location": tripod.position.tolist(),
        "camera_rt_matrix": np.c_[rotation, -rotation @ tripod.position].tolist(),
    }
