"""The Zillow Indoor Dataset: a folder per home with `zind_data.json` and `panos/`, and `zind_partition.json`."""

import hashlib
import math
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np
import shapely

from hohonet.data.images import encode_image
from hohonet.data.synthetic.camera import panorama_lens, photograph
from hohonet.data.synthetic.generate import Writer
from hohonet.data.synthetic.home import Area, Home, Style, Tripod
from hohonet.data.synthetic.plan import rings_of
from hohonet.files import write_bytes, write_json

FLOOR = "floor_01"
SPARE_TRIPODS = 10
# ZInD's x points left, on the floor plan and around each camera.
MIRROR = np.array([-1.0, 1.0])


class ZInDWriter(Writer):
    style = Style(furnished=0.45, workplaces=0)
    cells_per_panorama = 0.5

    def write_home(self, home: Home, number: int) -> list[str]:
        name, chance = f"{number:04d}", home.chance
        tripods = place_tripods(home, self.panoramas, one_outside=number % 4 == 1)
        metres_per_unit = chance.uniform(3, 4)
        rooms: dict[str, dict[str, dict[str, Any]]] = {}
        for count, tripod in enumerate(tripods, start=1):
            room = f"complete_room_{home.rooms.index(tripod.area.room) + 1:02d}"
            part = f"partial_room_{home.areas.index(tripod.area) + 1:02d}"
            path = f"panos/{FLOOR}_{part}_pano_{count}.jpg"
            photo = photograph(home.scene, tripod.position, tripod.axes, panorama_lens(self.height), chance)
            picture = encode_image(photo.image[0], ".jpg", quality=95)
            write_bytes(self.out / name / path, picture)
            panoramas = rooms.setdefault(room, {}).setdefault(part, {})
            panoramas[f"pano_{count}"] = _annotation(tripod, metres_per_unit) | {
                "is_primary": not panoramas,
                "image_path": path,
                "checksum": hashlib.md5(picture, usedforsecurity=False).hexdigest(),
            }
        annotations = {
            "merger": {FLOOR: rooms},
            "redraw": {},
            "scale_meters_per_coordinate": {FLOOR: metres_per_unit},
            "floorplan_to_redraw_transformation": {},
        }
        write_json(self.out / name / "zind_data.json", annotations)
        return [name]

    def write_lists(self, entries: list[list[str]]) -> None:
        write_json(self.out / "zind_partition.json", self.by_split(entries, val=0.05, test=0.2))


def place_tripods(home: Home, count: int, one_outside: bool) -> list[Tripod]:
    """Several to a room, so that they form pairs: first around the open plan, then in twos."""
    chance = home.chance
    height = chance.uniform(1.25, 1.65)
    open_plan = [area for area in home.areas if area.room is home.areas[0].room]
    others = [area for area in home.tour(len(home.areas)) if area not in open_plan] or open_plan
    twos = max(count - max(4, round(0.6 * count)), 0) // 2
    tripods = _near_and_far(home, open_plan, height, count - 2 * twos)
    for area in islice(cycle(others), twos):
        partner = chance.choice([other for other in home.areas if other.room is area.room])
        tripods += [home.tripod(area, height), home.tripod(partner, height)]
    return tripods + (_from_outside(home, chance.choice(others), height) if one_outside else [])


def _near_and_far(home: Home, areas: list[Area], height: float, count: int) -> list[Tripod]:
    """The two that share least, partners that share some and most, then those furthest from all the rest.

    Left to chance, most pairs would see the same walls.
    """
    candidates = [home.tripod(area, height) for area in islice(cycle(areas), count + SPARE_TRIPODS)]
    seen = np.array([shapely.Polygon(tripod.in_sight) for tripod in candidates])
    common, size = shapely.area(shapely.intersection(seen[:, None], seen)), shapely.area(seen)
    overlap = common / (size[:, None] + size - common)
    chosen = list(dict.fromkeys(divmod(int(np.where(overlap > 0.15, overlap, np.inf).argmin()), len(seen))))
    for wanted in islice(cycle([0.7, 1.0, None, None, None]), max(count - len(chosen), 0)):
        misfit = abs(overlap[chosen] - wanted).min(axis=0) if wanted else overlap[chosen].max(axis=0)
        misfit[chosen] = np.inf
        chosen.append(int(misfit.argmin()))
    return [candidates[index] for index in chosen[:count]]


def _from_outside(home: Home, area: Area, height: float) -> list[Tripod]:
    """As closets are photographed: annotated for `area`, but standing in the nearest other room."""
    beside = [other for other in home.areas if other.room is not area.room]
    nearest = sorted(beside, key=lambda other: other.outline.distance(area.outline))[:1]
    return [replace(home.tripod(other, height), area=area) for other in nearest]


def _annotation(tripod: Tripod, metres_per_unit: float) -> dict[str, Any]:
    pose, room, part = tripod.pose, tripod.area.room, tripod.area.outline
    inside = room.outline.contains(shapely.Point(pose.x, pose.y))
    outline, *islands = (_local(tripod, ring) for ring in room.rings)
    annotation = {
        "label": tripod.area.use,
        "is_inside": inside,
        "is_ceiling_flat": True,
        "camera_height": 1,
        "ceiling_height": room.height / tripod.height,
        "floor_number": 1,
        "floor_plan_transformation": {
            "translation": (MIRROR * (pose.x, pose.y) / metres_per_unit).tolist(),
            "rotation": -math.degrees(pose.angle) % 360,
            "scale": tripod.height / metres_per_unit,
        },
        "layout_raw": {"vertices": _local(tripod, rings_of(part)[0][::-1]), **_fixtures(tripod, part)},
        "layout_complete": {"vertices": outline, "internal": islands, **_fixtures(tripod, room.outline)},
    }
    if inside:
        seen = tripod.in_sight
        annotation["layout_visible"] = {"vertices": _local(tripod, seen), **_fixtures(tripod, shapely.Polygon(seen))}
    return annotation


def _local(tripod: Tripod, points: np.ndarray) -> list[list[float]]:
    return (tripod.pose.inverse().apply(points) * MIRROR / tripod.height).round(7).tolist()


def _fixtures(tripod: Tripod, shape: shapely.Polygon) -> dict[str, list[list[float]]]:
    """The doors, windows and openings on the edge of `shape`: two ends, then bottom and top with the floor at -1."""
    room = tripod.area.room
    found = [("opening", ends, 0.0, room.height) for ends in room.openings(tripod.area.outline)]
    for wall in room.walls:
        found += [(h.kind, np.array([wall.point(h.start), wall.point(h.end)]), h.bottom, h.top) for h in wall.holes]
    fixtures: dict[str, list[list[float]]] = {"doors": [], "windows": [], "openings": []}
    edge = shape.boundary
    for kind, ends, bottom, top in found:
        if shapely.dwithin(edge, shapely.Point(ends.mean(axis=0)), 1e-3):
            fixtures[f"{kind}s"] += [*_local(tripod, ends), [bottom / tripod.height - 1, top / tripod.height - 1]]
    return fixtures
