"""Floor plans: a rectangle is cut into cells, and neighbouring cells join into L, T and open-plan rooms."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from hohonet.data.synthetic.chance import Chance

WALL_THICKNESS = 0.12
# In grid steps of about 0.3 m.
NARROWEST_CELL = 7
NARROWEST_OPENING = 4


@dataclass(frozen=True)
class Hole:
    """A door or window, in metres along its wall. A door that is `through` has a twin in the next room's wall."""

    kind: str
    start: float
    end: float
    bottom: float
    top: float
    through: bool = False
    has_leaf: bool = True
    slides: bool = False


@dataclass(eq=False)
class Wall:
    """One side of a wall on the plan. Its room is on the left, going from `start` to `end`."""

    start: np.ndarray
    end: np.ndarray
    holes: list[Hole] = field(default_factory=list)

    @cached_property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @cached_property
    def along(self) -> np.ndarray:
        return (self.end - self.start) / self.length

    @cached_property
    def inward(self) -> np.ndarray:
        return np.array([-self.along[1], self.along[0]])

    def point(self, distance: float, into_room: float = 0.0) -> np.ndarray:
        return self.start + distance * self.along + into_room * self.inward

    def strip(self, start: float, end: float, near: float, far: float) -> shapely.Polygon:
        corners = np.array([(start, near), (end, near), (end, far), (start, far)])
        return shapely.polygons(self.start + corners @ [self.along, self.inward])


@dataclass(eq=False)
class Room:
    """What walls and doors enclose. Its `parts` are the cells that it was joined from.

    A closet or a small bathroom has a `host`: the room that it was taken from, and the only one that it opens onto.
    """

    outline: shapely.Polygon
    parts: list[shapely.Polygon]
    height: float
    host: "Room | None" = None

    @cached_property
    def rings(self) -> list[np.ndarray]:
        """The outline, then any islands."""
        return rings_of(self.outline)

    @cached_property
    def walls(self) -> list[Wall]:
        return [Wall(*ends) for ring in self.rings for ends in zip(ring, np.roll(ring, -1, axis=0), strict=True)]

    def openings(self, part: shapely.Polygon) -> list[np.ndarray]:
        """The (2, 2) ends of each gap through which `part` joins the rest of the room."""
        ring = rings_of(part)[0]
        edges = np.stack([ring, np.roll(ring, -1, axis=0)], axis=1)
        return list(edges[shapely.distance(self.outline.boundary, shapely.points(edges.mean(axis=1))) > 0.05])


def rings_of(polygon: shapely.Polygon) -> list[np.ndarray]:
    return [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(shapely.orient_polygons(polygon))]


def draw_plan(chance: Chance, cells: int, manhattan: bool) -> list[Room]:
    """Draw a home's rooms, the one with most parts first. A `manhattan` plan has walls on two axes, and no island."""
    step = chance.uniform(0.27, 0.33)
    height = chance.triangular(2.3, 3.4, 2.45)
    rooms, closets = [], []
    for group in _join(chance, _cut(chance, cells)):
        boxes = [shapely.transform(cell, lambda points: points * step) for cell in group]
        outline = _tidy(shapely.union_all(boxes).buffer(-WALL_THICKNESS / 2, join_style="mitre"))
        for cut in [*_partitions(chance, boxes), *_corner_cuts(chance, outline, manhattan)]:
            rest = _tidy(outline - cut)
            if _is_roomy(rest) and not (manhattan and rest.interiors):
                outline = rest
        outline, closet = _take_closet(chance, outline, boxes)
        parts = [max(shapely.get_parts(_tidy(box & outline)), key=shapely.area) for box in boxes]
        rooms.append(Room(outline, parts, height + (chance.uniform(0, 0.5) if chance.happens(0.15) else 0)))
        closets += [Room(closet, [closet], height, rooms[-1])] if closet else []
    return rooms + closets


def _take_closet(
    chance: Chance, outline: shapely.Polygon, boxes: list[shapely.Polygon]
) -> tuple[shapely.Polygon, shapely.Polygon | None]:
    """What is left of a room, and the closet or small bathroom in one of its corners, if it gets one."""
    walls = Room(outline, [], 0).walls
    number = chance.randrange(len(walls))
    before, wall = walls[number - 1], walls[number]
    depth = chance.uniform(0.55, 0.85) if chance.happens(0.55) else chance.uniform(1.1, 1.9)
    width = chance.uniform(1.1, 2.7)
    width = wall.length if width > wall.length - 0.9 else width
    if chance.happens(0.3) or before.inward @ wall.along < 0.999 or before.length < depth + 1.9 or width < 1.1:
        return outline, None
    closet = wall.strip(0, width, 0, depth)
    rest = _tidy(outline - closet.buffer(WALL_THICKNESS, join_style="mitre"))
    fits = outline.buffer(1e-6).contains(closet) and all((box & rest).area > 0.4 * box.area for box in boxes)
    return (rest, closet) if fits and _is_roomy(rest) else (outline, None)


def _tidy(shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.simplify(shape, 1e-6)


def _is_roomy(shape: shapely.Geometry) -> bool:
    """One piece, that a person can cross."""
    return shape.geom_type == "Polygon" == (core := shape.buffer(-0.35, join_style="mitre")).geom_type and core.area > 0


def _cut(chance: Chance, count: int) -> list[shapely.Polygon]:
    side, stretch = math.sqrt(count * chance.uniform(115, 230)), chance.uniform(1, 1.3)
    cells = [(0, 0, round(side * stretch), round(side / stretch))]
    halls: list[tuple[int, int, int, int]] = []
    while len(cells) < count:
        x0, y0, x1, y1 = cell = max(cells, key=lambda c: (c[2] - c[0]) * (c[3] - c[1]) * chance.uniform(0.4, 1))
        across = x1 - x0 > y1 - y0
        low, high = (x0, x1) if across else (y0, y1)
        if high - low < 2 * NARROWEST_CELL:
            break
        hall = chance.randint(4, 5) if high - low > 22 and len(halls) < count // 4 and chance.happens(0.65) else 0
        margin = max(NARROWEST_CELL, (high - low - hall) // 3)
        at = chance.randint(low + margin, high - hall - margin)
        spans = [(low, at), (at + hall, high), (at, at + hall)]
        pieces = [(a, y0, b, y1) if across else (x0, a, x1, b) for a, b in spans if b > a]
        cells.remove(cell)
        cells += pieces[:2]
        halls += pieces[2:]
    return [shapely.box(*cell) for cell in cells + halls]


def _join(chance: Chance, cells: list[shapely.Polygon]) -> list[list[shapely.Polygon]]:
    chance.shuffle(cells)
    groups: list[list[shapely.Polygon]] = []
    while cells:
        size = chance.pick({1: 6, 2: 2}) if groups else min(chance.randint(2, 4), len(cells) - 1)
        group = [cells.pop()]
        while len(group) < size:
            joined = shapely.union_all(group)
            beside = [cell for cell in cells if (cell & joined).length >= NARROWEST_OPENING]
            beside = [cell for cell in beside if not (cell | joined).interiors]
            if not beside:
                break
            group.append(chance.choice(beside))
            cells.remove(group[-1])
        groups.append(group)
    return sorted(groups, key=len, reverse=True)


def _partitions(chance: Chance, boxes: list[shapely.Polygon]) -> list[shapely.Polygon]:
    """Stubs and piers of wall that are left between the parts of an open plan."""
    cuts = []
    for border in (first & second for index, first in enumerate(boxes) for second in boxes[:index]):
        if border.length > 2.2 and chance.happens(0.6):
            ends = shapely.get_coordinates(border)[[0, -1]]
            line = Wall(*ends[:: chance.choice([1, -1])])
            half = WALL_THICKNESS / 2
            if line.length > 3.2 and chance.happens(0.2):
                cuts.append(line.strip(1.1, line.length - 1.2, -half, half))
                continue
            stub = chance.uniform(0.5, line.length - 1.3)
            cuts.append(line.strip(-half, stub, -half, half))
            if line.length - stub > 1.8 and chance.happens(0.5):
                cuts.append(line.strip(line.length - 0.45, line.length + half, -half, half))
    return cuts


def _corner_cuts(chance: Chance, outline: shapely.Polygon, manhattan: bool) -> list[shapely.Polygon]:
    """Ducts, chimney breasts and slanted walls."""
    walls = Room(outline, [], 0).walls
    cuts = []
    for before, wall in zip([walls[-1], *walls[:-1]], walls, strict=True):
        if before.inward @ wall.along < 0.5 or min(before.length, wall.length) < 2:
            continue
        width, depth = (chance.uniform(0.35, min(0.42 * side.length, 2.2)) for side in (wall, before))
        shape = chance.pick({"square": 86, "duct": 7, "breast": 2, "slant": 0 if manhattan else 6})
        if shape == "duct":
            cuts.append(wall.strip(-0.01, width, -0.01, depth))
        elif shape == "breast":
            cuts.append(wall.strip(0.35 * wall.length, 0.65 * wall.length, -0.01, chance.uniform(0.25, 0.5)))
        elif shape == "slant":
            width = 0.55 * wall.length if chance.happens(0.4) else max(width, 0.8)
            tips = np.array([wall.point(width), wall.point(0, max(depth, 0.8))])
            beyond = tips + 0.01 * (tips - tips[::-1])
            cuts.append(shapely.Polygon([wall.point(-0.02, -0.02), *beyond]))
    return cuts
