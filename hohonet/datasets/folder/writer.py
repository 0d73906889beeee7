"""A folder as users keep their own data, with all three labels, and pictures as flawed as real ones."""

import numpy as np

from hohonet.data.images import write_image
from hohonet.data.label_files import write_corners
from hohonet.data.synthetic.camera import add_flaws, panorama_lens, photograph
from hohonet.data.synthetic.generate import Writer
from hohonet.data.synthetic.home import Home, Style, Tripod
from hohonet.files import write_text
from hohonet.geometry.layout import Layout

CAMERA_HEIGHTS = (1.2, 1.7)
# The shares of pictures that are taken from a closet's door and from any door, where there is an open one.
IN_CLOSETS, IN_DOORWAYS = 0.13, 0.1
# A room gets pictures by this power of its area. Halls and small rooms are the hard ones.
SIZE_BIAS = 0.25


class FolderWriter(Writer):
    style = Style(furnished=0.5, workplaces=0.1)
    cells_per_panorama = 1.0

    def write_home(self, home: Home, number: int) -> list[str]:
        chance, names = home.chance, []
        for stop, tripod in enumerate(self._tripods(home)):
            name = f"{number:05d}/{stop}"
            photo = photograph(home.scene, tripod.position, tripod.axes, panorama_lens(self.height), chance)
            write_image(self.out / f"{name}.jpg", add_flaws(photo.image[0], chance), chance.randint(70, 98))
            write_image(self.out / f"{name}.depth.png", np.rint(1000 * photo.depth[0]).astype(np.uint16))
            write_image(self.out / f"{name}.semantic.png", photo.semantic[0])
            floor = tripod.pose.inverse().apply(tripod.in_sight)
            write_corners(self.out / f"{name}.layout.txt", Layout(floor, tripod.area.room.height, tripod.height))
            names.append(name)
        return names

    def write_lists(self, entries: list[list[str]]) -> None:
        for split, names in self.by_split(entries, val=0, test=0.03).items():
            write_text(self.out / f"{split}.txt", "".join(f"{name}.jpg\n" for name in names))

    def _tripods(self, home: Home) -> list[Tripod]:
        chance, tripods = home.chance, []
        closets = [doorway for doorway in home.doorways if doorway.area.use == "closet"]
        for area in chance.choices(home.areas, [area.outline.area**SIZE_BIAS for area in home.areas], k=self.panoramas):
            height = chance.triangular(*CAMERA_HEIGHTS)
            doorways = closets if chance.happens(IN_CLOSETS) else home.doorways if chance.happens(IN_DOORWAYS) else []
            tries = (home.tripod_in(chance.choice(doorways), height) for _ in range(6 if doorways else 0))
            tripods.append(next(filter(None, tries), None) or home.tripod(area, height))
        return tripods
