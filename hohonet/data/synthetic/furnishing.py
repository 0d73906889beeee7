"""What each kind of room holds, and finding a place for it."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely

from hohonet.data.synthetic import furniture as f
from hohonet.data.synthetic import textures
from hohonet.data.synthetic.furniture import Piece, Size
from hohonet.data.synthetic.materials import BLACK, BULB, Palette, colour
from hohonet.data.synthetic.mesh import Pen, Span, centred
from hohonet.data.synthetic.plan import Hole, Room, Wall

ATTEMPTS = 8


@dataclass(frozen=True)
class Item:
    """A piece, the ranges of its size, and its place: on the floor by a wall, `free` of them, or `hung` at a height."""

    piece: Piece
    width: Span
    depth: Span
    height: Span
    free: bool = False
    hung: float = 0.0
    built_in: bool = False


SOFA = Item(f.sofa, (1.6, 2.6), (0.85, 1), (0.78, 0.95))
ARMCHAIR = Item(f.sofa, (0.85, 1.05), (0.8, 0.9), (0.78, 1))
CHAIR = Item(f.chair, (0.45, 0.55), (0.5, 0.55), (0.8, 1))
LOW_TABLE = Item(f.table, (0.8, 1.3), (0.5, 0.7), (0.38, 0.48), free=True)
SIDE_TABLE = Item(f.table, (0.5, 1.4), (0.4, 0.55), (0.55, 0.8))
DINING = Item(f.table_with_chairs, (1.25, 2.3), (1.6, 1.8), (0.82, 1.02), free=True)
DESK = Item(f.desk, (1.1, 1.9), (1.1, 1.25), (0.9, 1.15))
BED = Item(f.bed, (1, 1.9), (2, 2.15), (0.8, 1.3))
BOOKCASE = Item(f.bookcase, (0.8, 1.9), (0.3, 0.4), (1.2, 2.2))
DRESSER = Item(f.cupboard, (0.45, 1.6), (0.4, 0.5), (0.55, 1.1))
WARDROBE = Item(f.cupboard, (0.9, 2), (0.5, 0.62), (1.8, 2.25))
TELEVISION = Item(f.television, (1.1, 1.9), (0.38, 0.45), (1.5, 1.5))
KITCHEN = Item(f.kitchen_run, (1.3, 3.6), (0.6, 0.65), (2.05, 2.28), built_in=True)
COUNTER = Item(f.counter, (1, 2.6), (0.6, 0.65), (0.91, 0.91), built_in=True)
ISLAND = Item(f.counter, (1.2, 2.2), (0.7, 1), (0.91, 0.91), free=True, built_in=True)
FRIDGE = Item(f.appliance, (0.6, 0.9), (0.65, 0.75), (1.6, 1.9), built_in=True)
VANITY = Item(f.vanity, (0.6, 1.5), (0.5, 0.56), (1.8, 2), built_in=True)
TOILET = Item(f.toilet, (0.42, 0.48), (0.66, 0.7), (0.72, 0.8), built_in=True)
BATH = Item(f.bath, (1.5, 1.8), (0.72, 0.8), (1.8, 2.2), built_in=True)
FIREPLACE = Item(f.fireplace, (1.2, 1.7), (0.2, 0.4), (1.05, 1.35), built_in=True)
RADIATOR = Item(f.radiator, (0.6, 1.4), (0.1, 0.13), (0.55, 0.68), built_in=True)
PLANT = Item(f.plant, (0.5, 0.6), (0.5, 0.6), (0.9, 1.7))
LAMP = Item(f.standard_lamp, (0.45, 0.5), (0.6, 0.7), (1.35, 1.75))
BOXES = Item(f.boxes, (0.35, 0.6), (0.35, 0.5), (0.3, 1))
PAINTING = Item(f.painting, (0.35, 1.3), (0.02, 0.04), (0.4, 0.9), hung=1.25)
BOARD = Item(f.board, (1.3, 2.6), (0.02, 0.03), (0.95, 1.25), hung=0.92)
SOCKET = Item(f.socket, (0.07, 0.09), (0.008, 0.008), (0.08, 0.12), hung=0.3, built_in=True)

# How many of each to try, on average, in the order in which they are placed.
USES: dict[str, dict[Item, float]] = {
    "lounge": {FIREPLACE: 0.25, SOFA: 1.6, TELEVISION: 0.7, LOW_TABLE: 0.9, ARMCHAIR: 1, BOOKCASE: 0.7, LAMP: 0.7},
    "kitchen": {KITCHEN: 2, FRIDGE: 0.9, COUNTER: 1, ISLAND: 0.5, DINING: 0.4},
    "diningRoom": {DINING: 1, DRESSER: 0.8, BOOKCASE: 0.5, CHAIR: 0.5, LAMP: 0.3},
    "bedroom": {BED: 1, WARDROBE: 0.7, DRESSER: 1.6, DESK: 0.3, ARMCHAIR: 0.3, LAMP: 0.4, BOOKCASE: 0.3},
    "WC": {BATH: 0.8, VANITY: 1, TOILET: 1},
    "hallway": {SIDE_TABLE: 0.4, BOOKCASE: 0.2, BOARD: 0.15},
    "office": {BOARD: 0.9, DESK: 2.2, BOOKCASE: 1.6, SOFA: 0.4, DRESSER: 0.5, CHAIR: 1, BOXES: 1},
    "conferenceRoom": {BOARD: 1.5, DINING: 1, SOFA: 0.4, BOOKCASE: 0.5, CHAIR: 2, SIDE_TABLE: 0.5},
}
EVERYWHERE = {RADIATOR: 0.2, PAINTING: 1.6, PLANT: 0.35, BOXES: 0.3, SOCKET: 2}


class Furnisher:
    """Fills one room. `standing` collects the floor that is taken."""

    def __init__(self, pen: Pen, palette: Palette, room: Room, standing: list[shapely.Polygon]) -> None:
        self.pen, self.palette, self.chance, self.room, self.standing = pen, palette, palette.chance, room, standing
        self.covered = {wall: list(wall.holes) for wall in room.walls}
        doors = [(wall, hole) for wall in room.walls for hole in wall.holes if hole.kind == "door"]
        self.paths = [wall.strip(hole.start, hole.end, 0, 0.7) for wall, hole in doors]
        self.paths += [shapely.LineString(gap).buffer(0.2, 1) for part in room.parts for gap in room.openings(part)]

    def furnish(self, part: shapely.Polygon, use: str, structure: float) -> None:
        """`structure` is the chance of exposed beams, and of columns."""
        chance = self.chance
        inside = part.buffer(0.01, join_style="mitre")
        walls = {wall: wall.length for wall in self.room.walls if wall.length > 0.6}
        walls = {
            wall: length for wall, length in walls.items() if wall.strip(0.1, length - 0.1, 0, 0.1).intersects(part)
        }
        if chance.happens(structure):
            self._beams(part)
        if chance.happens(structure):
            side, tall = chance.uniform(0.35, 0.6), (self.room.height, self.room.height)
            for depth in (side, 0.6 * side):
                column = Item(f.column, (side, side), (depth, depth), tall, depth == side and part.area > 16)
                self._place(column, inside, walls)
        for item, average in [*USES[use].items(), *EVERYWHERE.items()]:
            for _ in range(int(average + chance.random()) if item.built_in or self.palette.furnished else 0):
                self._place(item, inside, walls)
        if self.palette.furnished and use != "WC" and chance.happens(0.45):
            self._rug(part)
        self._ceiling_lights(part)

    def _place(self, item: Item, inside: shapely.Polygon, walls: dict[Wall, float]) -> None:
        chance = self.chance
        for _ in range(ATTEMPTS if walls else 0):
            size = Size(*(chance.uniform(*span) for span in (item.width, item.depth, item.height)))
            wall = chance.pick(walls)
            if (slack := wall.length - size.width - 0.06) < 0:
                continue
            start = 0.03 + slack * (chance.triangular() if item.free or item.hung else chance.betavariate(0.5, 0.5))
            end, away = start + size.width, chance.uniform(0.6, 1.8) if item.free else 0
            cover = Hole("furniture", start, end, item.hung, item.hung + size.height)
            if not item.free and any(_overlap(cover, other) for other in self.covered[wall]):
                continue
            footprint = wall.strip(start, end, away, away + size.depth)
            blocked = not item.hung and shapely.intersects(footprint, [*self.standing, *self.paths]).any()
            if blocked or not inside.contains(footprint):
                continue
            if not item.free:
                self.covered[wall].append(cover)
            if not item.hung:
                self.standing.append(footprint)
            item.piece(self.pen.along(wall, (start + end) / 2).at(0, away + 0.002, item.hung), self.palette, size)
            return

    def _beams(self, part: shapely.Polygon) -> None:
        chance, top = self.chance, self.room.height
        x0, y0, x1, y1 = part.bounds
        width, drop = chance.uniform(0.18, 0.4), min(chance.uniform(0.2, 0.4), top - 2.12)
        finish = chance.choice([self.palette.structure, self.palette.ceiling, self.palette.timber])
        count = max(1, round(max(x1 - x0, y1 - y0) / chance.uniform(1.4, 3)))
        for share in (np.arange(count) + 0.5) / count:
            x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
            spans = [(x - width / 2, x + width / 2), (y0, y1)], [(x0, x1), (y - width / 2, y + width / 2)]
            across, along = spans[int(x1 - x0 < y1 - y0)]
            self.pen.of("beam").box(across, along, (top - drop, top + 0.01), finish)

    def _rug(self, part: shapely.Polygon) -> None:
        x0, y0, x1, y1 = part.bounds
        x, y = (
            (
                low + self.chance.uniform(0.12, 0.35) * (high - low),
                high - self.chance.uniform(0.12, 0.35) * (high - low),
            )
            for low, high in [(x0, x1), (y0, y1)]
        )
        if part.contains(shapely.box(x[0], y[0], x[1], y[1])):
            weave = self.palette.artwork(textures.motif, self.palette.fabric().colour)
            self.pen.of("floor").box(x, y, (-0.01, 0.008), self.chance.choice([weave, weave, self.palette.fabric()]))

    def _ceiling_lights(self, part: shapely.Polygon) -> None:
        chance = self.chance
        kind = chance.pick({"dome": 4, "spots": 3, "panel": 1, "pendant": 1.5, "fan": 0.7})
        x0, y0, x1, y1 = part.bounds
        counts = [max(1, round(side / (2 if kind in ("spots", "panel") else 4))) for side in (x1 - x0, y1 - y0)]
        shares = product(*((np.arange(count) + 0.5) / count for count in counts))
        spots = [(x0 + u * (x1 - x0), y0 + v * (y1 - y0)) for u, v in shares]
        spots = [spot for spot in spots if part.contains(shapely.Point(spot))] or part.representative_point().coords
        tint = np.array(colour(0.09, chance.uniform(0.02, 0.24), 1))
        power = tint * (part.area + 4) / len(spots) * chance.uniform(0.06, 0.22)
        for x, y in spots:
            pen = self.pen.at(x, y, self.room.height)
            drop = min(0.6, self.room.height - 2.05) if kind in ("pendant", "fan") else 0.1
            if kind == "spots":
                pen.of("ceiling").turned([(0, -0.012), (0.075, -0.01)], BULB)
            elif kind == "panel":
                pen.box(centred(1.1), centred(0.3), (-0.04, 0.01), BULB)
            else:
                pen.turned([(0, -drop), (0.13, 0.03 - drop), (0.18, 0.1 - drop), (0, 0.11 - drop)], BULB)
                pen.box(centred(0.025), centred(0.025), (0.1 - drop, 0.01), BLACK)
            for blade in range(5 if kind == "fan" else 0):
                arm = pen.at(z=0.13 - drop, turn=blade * math.tau / 5)
                arm.box((0.1, 0.62), centred(0.12), (0, 0.01), self.palette.door)
            if kind in ("spots", "panel"):
                pen.light((0, 0, -0.1), 1.8 * power, (0, 0, -1), 0.05)
            else:
                pen.light((0, 0, -max(drop, 0.4)), power, None, 0.45)


def _overlap(first: Hole, second: Hole) -> bool:
    gap = 0.12 if second.kind != "furniture" else 0
    beside = first.end + gap < second.start or second.end + gap < first.start
    return not (beside or first.top < second.bottom or second.top < first.bottom)
