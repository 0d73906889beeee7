"""One whole home, and where a tripod can stand in it."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from hohonet.data.synthetic import materials, shell
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.furnishing import Furnisher
from hohonet.data.synthetic.materials import Palette
from hohonet.data.synthetic.mesh import Mesh, Pen
from hohonet.data.synthetic.plan import Hole, Room, Wall, draw_plan
from hohonet.data.synthetic.rendering import Scene
from hohonet.data.synthetic.shell import build_shell, cut_holes
from hohonet.geometry.layout import visible_ring
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import orientation
from hohonet.geometry.sphere import pixel_rays


@dataclass(frozen=True)
class Style:
    """The shares of homes that are furnished and that are workplaces, and whether all walls are on two axes."""

    furnished: float
    workplaces: float
    manhattan: bool = False


@dataclass(frozen=True, eq=False)
class Area:
    """One part of a room. `free` is where a tripod fits."""

    room: Room
    outline: shapely.Polygon
    use: str
    free: shapely.Geometry


@dataclass(frozen=True, eq=False)
class Doorway:
    """A door to the next room, from the side of `area`."""

    area: Area
    wall: Wall
    hole: Hole


@dataclass(frozen=True, eq=False)
class Tripod:
    """A camera's place in a home: its area, its pose on the plan, and its height in metres."""

    area: Area
    pose: Pose
    height: float

    @property
    def position(self) -> np.ndarray:
        return np.array([self.pose.x, self.pose.y, self.height])

    @property
    def axes(self) -> np.ndarray:
        return orientation(-self.pose.angle)

    @property
    def in_sight(self) -> np.ndarray:
        """The floor that no wall hides, on the plan, anticlockwise. A door ends a room, even an open one."""
        here = self.position[:2]
        return here + visible_ring([ring - here for ring in self.area.room.rings])[::-1]


class Home:
    """A random home, built, furnished and lit, on a plan that is cut into `cells` parts of rooms.

    `fine` spends more time on light, for large pictures. It changes nothing else.
    """

    def __init__(self, chance: Chance, style: Style, cells: int, fine: bool) -> None:
        self.chance = chance
        self.rooms = draw_plan(chance, cells, style.manhattan)
        cut_holes(chance, self.rooms)
        workplace = chance.happens(style.workplaces)
        exposed = 0.5 if workplace else 0.06
        palette = Palette(chance, chance.happens(style.furnished), workplace)
        pen = Pen(Mesh(corner_shade=chance.uniform(0.25, 0.8)))
        self.areas: list[Area] = []
        reach: list[shapely.Polygon] = []
        for room in self.rooms:
            uses = _uses(chance, room, workplace)
            floor = palette.main_floor if chance.happens(0.55) else palette.floor()
            if "WC" in uses or ("kitchen" in uses and floor.pattern is materials.carpet):
                floor = palette.tiling(2.2)
            paint = palette.main_wall if chance.happens(0.65) else palette.paint()
            standing = build_shell(pen, palette, room, floor, paint)
            daylit = any(hole.kind == "window" for wall in room.walls for hole in wall.holes)
            furnisher = Furnisher(pen, palette, room, standing)
            for part, use in zip(room.parts, uses, strict=True):
                furnisher.furnish(part, use, columns=chance.happens(exposed))
                if chance.happens(0.3 if use == "closet" else 0.75) or not (daylit or use == "closet"):
                    shell.lamps(pen, palette, part, room.height)
                if chance.happens(exposed):
                    shell.beams(pen, palette, part, room.height)
            shell.headers(pen, palette, room, paint)
            reach += [room.outline] * (len(pen.mesh.lights) - len(reach))
            free = room.outline.buffer(-0.3, 2) - shapely.union_all(standing).buffer(0.25, 2)
            self.areas += [Area(room, part, use, free & part) for part, use in zip(room.parts, uses, strict=True)]
        self.doorways = [
            Doorway(area, wall, hole)
            for area in self.areas
            for wall in area.room.walls
            for hole in wall.holes
            if hole.through and area.outline.dwithin(shapely.Point(wall.point(hole.start)), 0.01)
        ]
        self.areas = [area for area in self.areas if area.free.area > 0.05]
        self.scene = Scene(pen.mesh, reach, fine)

    def tripod(self, area: Area, height: float) -> Tripod:
        """Stand a tripod in an area, turned any way. It is more often near the middle, as photographers prefer."""
        chance = self.chance
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(area.free))
        chosen = chance.choices(triangles, shapely.area(triangles), k=chance.choice([1, 2, 4]))
        corners = shapely.get_coordinates(chosen).reshape(-1, 4, 2)[:, :3]
        spots = (chance.arrays().dirichlet([1, 1, 1], len(chosen))[:, None] @ corners)[:, 0]
        x, y = spots[shapely.distance(area.room.outline.boundary, shapely.points(spots)).argmax()]
        return Tripod(area, Pose(float(x), float(y), chance.either_way(math.pi)), height)

    def tripod_in(self, doorway: Doorway, height: float) -> Tripod | None:
        """Stand a tripod just inside an open door, as far as one gets into a closet. None if it is blocked."""
        chance, wall, hole = self.chance, doorway.wall, doorway.hole
        inside = chance.uniform(0.02, 0.25) if doorway.area.use == "closet" else chance.uniform(0.15, 0.6)
        x, y = wall.point(chance.uniform(hole.start + 0.2, hole.end - 0.2), inside)
        tripod = Tripod(doorway.area, Pose(float(x), float(y), chance.either_way(math.pi)), height)
        rays = np.vstack([(*-wall.inward, 0), pixel_rays(4).reshape(-1, 3)]).astype(np.float32)
        through, *around = self.scene.tracer.trace(tripod.position, rays).distance
        is_clear = through > inside + 0.5 and min(around) > 0.12
        return tripod if is_clear and shapely.contains_xy(doorway.area.room.outline, x, y) else None

    def tour(self, count: int) -> list[Area]:
        """Choose `count` areas to photograph, each one before any is repeated."""
        order = sorted(self.areas, key=lambda area: -area.outline.area * self.chance.random())
        return [order[stop % len(order)] for stop in range(count)]


def _uses(chance: Chance, room: Room, workplace: bool) -> list[str]:
    if workplace:
        choices = {"office": 5.0, "conferenceRoom": 2.5, "lounge": 2}
    elif len(room.parts) > 1:
        choices = {"lounge": 4, "kitchen": 4, "diningRoom": 2}
    else:
        choices = {"bedroom": 5, "office": 1.5, "lounge": 1.5, "kitchen": 1, "diningRoom": 0.7}
    uses = []
    for part in room.parts:
        x0, y0, x1, y1 = part.bounds
        if room.host:
            uses.append("WC" if part.area > 2.6 and chance.happens(0.5) else "closet")
        elif min(x1 - x0, y1 - y0) < 1.8:
            uses.append("hallway")
        elif part.area < 10 and len(room.parts) == 1 and not workplace:
            uses.append("WC")
        else:
            uses.append(chance.pick(choices))
            choices[uses[-1]] /= 5
    return uses
