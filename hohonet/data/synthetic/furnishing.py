"""Furnishing a synthetic room: what each kind of room holds, and where each piece goes."""

from dataclasses import dataclass

import numpy as np
import shapely

from hohonet.data.synthetic import fittings, furniture, materials
from hohonet.data.synthetic.furniture import Piece, Size
from hohonet.data.synthetic.materials import Palette
from hohonet.data.synthetic.mesh import Pen, Span
from hohonet.data.synthetic.plan import Hole, Room, Wall

TYPICAL_AREA = 14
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

    @property
    def repeats(self) -> bool:
        """Whether a larger room has more of them."""
        return not self.built_in and self.piece not in (furniture.bed, furniture.television)


SOFA = Item(furniture.sofa, (1.6, 2.6), (0.85, 1), (0.78, 0.95))
ARMCHAIR = Item(furniture.sofa, (0.85, 1.05), (0.8, 0.9), (0.78, 1))
CHAIR = Item(furniture.chair, (0.45, 0.55), (0.5, 0.55), (0.8, 1))
LOW_TABLE = Item(furniture.table, (0.8, 1.3), (0.5, 0.7), (0.38, 0.48), free=True)
SIDE_TABLE = Item(furniture.table, (0.5, 1.4), (0.4, 0.55), (0.55, 0.8))
DINING = Item(furniture.table_with_chairs, (1.25, 2.3), (1.6, 1.8), (0.82, 1.02), free=True)
DESK = Item(furniture.desk, (1.1, 1.9), (1.1, 1.25), (0.9, 1.15))
BED = Item(furniture.bed, (1, 1.9), (2, 2.15), (0.8, 1.3))
BOOKCASE = Item(furniture.bookcase, (0.8, 1.9), (0.3, 0.4), (1.2, 2.2))
DRESSER = Item(furniture.cupboard, (0.45, 1.6), (0.4, 0.5), (0.55, 1.1))
WARDROBE = Item(furniture.cupboard, (0.9, 2), (0.5, 0.62), (1.8, 2.25))
TELEVISION = Item(furniture.television, (1.1, 1.9), (0.38, 0.45), (1.5, 1.5))
KITCHEN = Item(fittings.kitchen_run, (1.3, 3.6), (0.6, 0.65), (2.05, 2.28), built_in=True)
COUNTER = Item(fittings.counter, (1, 2.6), (0.6, 0.65), (0.91, 0.91), built_in=True)
ISLAND = Item(fittings.counter, (1.2, 2.2), (0.7, 1), (0.91, 0.91), free=True, built_in=True)
FRIDGE = Item(fittings.appliance, (0.6, 0.9), (0.65, 0.75), (1.6, 1.9), built_in=True)
VANITY = Item(fittings.vanity, (0.6, 1.5), (0.5, 0.56), (1.8, 2), built_in=True)
TOILET = Item(fittings.toilet, (0.42, 0.48), (0.66, 0.7), (0.72, 0.8), built_in=True)
BATH = Item(fittings.bath, (1.5, 1.8), (0.72, 0.8), (1.8, 2.2), built_in=True)
FIREPLACE = Item(fittings.fireplace, (1.2, 1.7), (0.2, 0.4), (1.05, 1.35), built_in=True)
RADIATOR = Item(fittings.radiator, (0.6, 1.4), (0.1, 0.13), (0.55, 0.68), built_in=True)
SHELVING = Item(fittings.shelving, (0.6, 2.4), (0.28, 0.4), (1.6, 2), built_in=True)
WALL_CUPBOARD = Item(fittings.wall_cupboard, (0.6, 2), (0.3, 0.36), (0.45, 0.8), hung=1.45, built_in=True)
WASHER = Item(fittings.appliance, (0.6, 0.7), (0.6, 0.7), (0.85, 1), built_in=True)
STAIRS = Item(fittings.stairs, (2.6, 3.4), (0.85, 1), (2, 2.25), built_in=True)
PLANT = Item(furniture.plant, (0.5, 0.6), (0.5, 0.6), (0.9, 1.7))
LAMP = Item(furniture.standard_lamp, (0.45, 0.5), (0.6, 0.7), (1.35, 1.75))
BOXES = Item(furniture.boxes, (0.35, 0.6), (0.35, 0.5), (0.3, 1))
PAINTING = Item(furniture.painting, (0.35, 1.3), (0.02, 0.04), (0.4, 0.9), hung=1.25)
BOARD = Item(furniture.board, (1.3, 2.6), (0.02, 0.03), (0.95, 1.25), hung=0.92)
SOCKET = Item(fittings.socket, (0.07, 0.09), (0.008, 0.008), (0.08, 0.12), hung=0.3, built_in=True)
SWITCH = Item(fittings.socket, (0.07, 0.16), (0.008, 0.008), (0.08, 0.12), hung=1.15, built_in=True)

# How many of each to try, on average, in the order in which they are placed.
USES: dict[str, dict[Item, float]] = {
    "closet": {SHELVING: 2, WASHER: 0.2},
    "lounge": {
        STAIRS: 0.12,
        FIREPLACE: 0.25,
        SOFA: 1.6,
        TELEVISION: 0.7,
        LOW_TABLE: 0.9,
        ARMCHAIR: 1,
        BOOKCASE: 0.7,
        LAMP: 0.7,
    },
    "kitchen": {KITCHEN: 2, FRIDGE: 0.9, COUNTER: 1, WALL_CUPBOARD: 0.7, ISLAND: 0.5, DINING: 0.4},
    "diningRoom": {DINING: 1, DRESSER: 0.8, BOOKCASE: 0.5, CHAIR: 0.5, LAMP: 0.3},
    "bedroom": {BED: 1, WARDROBE: 0.7, DRESSER: 1.6, DESK: 0.3, ARMCHAIR: 0.3, LAMP: 0.4, BOOKCASE: 0.3},
    "WC": {BATH: 0.8, VANITY: 1, TOILET: 1, WASHER: 0.2, WALL_CUPBOARD: 0.25},
    "hallway": {SIDE_TABLE: 0.4, BOOKCASE: 0.2, BOARD: 0.15},
    "office": {BOARD: 0.9, DESK: 2.2, BOOKCASE: 1.6, SOFA: 0.4, DRESSER: 0.5, CHAIR: 1, BOXES: 1},
    "conferenceRoom": {BOARD: 1.5, DINING: 1, SOFA: 0.4, BOOKCASE: 0.5, CHAIR: 2, SIDE_TABLE: 0.5},
}
EVERYWHERE = {RADIATOR: 0.2, PAINTING: 1.3, PLANT: 0.35, BOXES: 0.3, SOCKET: 2, SWITCH: 1}


class Furnisher:
    """Fills one room. `standing` collects the floor that is taken."""

    def __init__(self, pen: Pen, palette: Palette, room: Room, standing: list[shapely.Polygon]) -> None:
        self.pen, self.palette, self.chance, self.room, self.standing = pen, palette, palette.chance, room, standing
        self.covered = {wall: list(wall.holes) for wall in room.walls}
        doors = [(wall, hole) for wall in room.walls for hole in wall.holes if hole.kind == "door"]
        self.paths = [wall.strip(hole.start, hole.end, 0, 0.15 if room.host else 0.7) for wall, hole in doors]
        self.paths += [shapely.LineString(gap).buffer(0.2, 1) for part in room.parts for gap in room.openings(part)]

    def furnish(self, part: shapely.Polygon, use: str, columns: bool) -> None:
        """Place in one `part` of the room what its `use`, such as "bedroom", calls for, and perhaps columns."""
        chance = self.chance
        inside = part.buffer(0.01, join_style="mitre")
        long = [wall for wall in self.room.walls if wall.length > 0.6]
        walls = {wall: wall.length for wall in long if wall.strip(0.1, wall.length - 0.1, 0, 0.1).intersects(part)}
        if columns:
            side, tall = chance.uniform(0.35, 0.6), (self.room.height, self.room.height)
            for depth in (side, 0.6 * side):
                column = Item(fittings.column, (side, side), (depth, depth), tall, depth == side and part.area > 16)
                self._place(column, inside, walls)
        plenty = max(1, part.area / TYPICAL_AREA * chance.uniform(0.8, 1.4))
        for item, average in [*USES[use].items(), *EVERYWHERE.items()]:
            if item.built_in or self.palette.furnished:
                for _ in range(int(average * (plenty if item.repeats else 1) + chance.random())):
                    self._place(item, inside, walls)
        if self.palette.furnished and use not in ("WC", "closet") and chance.happens(0.5):
            self._rug(part)

    def _place(self, item: Item, inside: shapely.Polygon, walls: dict[Wall, float]) -> None:
        chance = self.chance
        for _ in range(ATTEMPTS if walls else 0):
            width, depth, height = (chance.uniform(*span) for span in (item.width, item.depth, item.height))
            size = Size(width, depth, height, self.room.height - item.hung - height)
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

    def _rug(self, part: shapely.Polygon) -> None:
        chance = self.chance
        low, high = np.reshape(part.bounds, (2, 2))
        near, far = chance.arrays().uniform(0.12, 0.35, (2, 2)) * (high - low)
        (x0, y0), (x1, y1) = low + near, high - far
        if part.contains(shapely.box(x0, y0, x1, y1)):
            weave = self.palette.artwork(materials.motif, self.palette.fabric().colour)
            self.pen.of("floor").box((x0, x1), (y0, y1), (-0.01, 0.008), chance.choice([weave, self.palette.fabric()]))


def _overlap(first: Hole, second: Hole) -> bool:
    gap = 0.12 if second.kind != "furniture" else 0
    beside = first.end + gap < second.start or second.end + gap < first.start
    return not (beside or first.top < second.bottom or second.top < first.bottom)
