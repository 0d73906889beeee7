"""Geometry while it is being built: flat faces, each with a material and a class, and lights."""

import math
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import shapely
from numpy.typing import ArrayLike

from hohonet.data.record import CLASSES
from hohonet.data.synthetic.materials import Material
from hohonet.data.synthetic.plan import Wall

Span = tuple[float, float]

# Indices into (x0, x1, y0, y1, z0, z1) of each face's corners, anticlockwise from outside, from the bottom left.
BOX_FACES = np.array(
    [
        [[0, 2, 4], [1, 2, 4], [1, 2, 5], [0, 2, 5]],
        [[1, 3, 4], [0, 3, 4], [0, 3, 5], [1, 3, 5]],
        [[1, 2, 4], [1, 3, 4], [1, 3, 5], [1, 2, 5]],
        [[0, 3, 4], [0, 2, 4], [0, 2, 5], [0, 3, 5]],
        [[0, 2, 5], [1, 2, 5], [1, 3, 5], [0, 3, 5]],
        [[0, 3, 4], [1, 3, 4], [1, 2, 4], [0, 2, 4]],
    ]
)


@dataclass(frozen=True, eq=False)
class Light:
    """A point that shines all round, or along `direction` in a beam that narrows with `focus`.

    Nothing within `radius` of it casts a shadow.
    """

    position: np.ndarray
    power: np.ndarray
    direction: np.ndarray | None
    radius: float
    focus: int


@dataclass
class Mesh:
    """A home's faces and lights. `quads` holds (N, 4, 3) arrays, each with its material and class in `surfaces`.

    `cutouts` gives, by face number, the part of a quad that exists, in the unit square.
    `corner_shade` is the share of light that a closed corner loses.
    """

    corner_shade: float
    quads: list[np.ndarray] = field(default_factory=list)
    surfaces: list[tuple[Material, int]] = field(default_factory=list)
    cutouts: dict[int, shapely.Geometry] = field(default_factory=dict)
    lights: list[Light] = field(default_factory=list)
    faces: int = 0


@dataclass(frozen=True, eq=False)
class Pen:
    """Draws into a mesh, in its own frame and class. Against a wall, x runs along it and y into the room."""

    mesh: Mesh
    label: str = "clutter"
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))

    def of(self, label: str) -> "Pen":
        """This pen, drawing in another class."""
        return replace(self, label=label)

    def at(self, x: float = 0, y: float = 0, z: float = 0, turn: float = 0, lean: float = 0) -> "Pen":
        """This pen moved, turned anticlockwise from above, then leant back towards -y."""
        cos, sin, upright, back = math.cos(turn), math.sin(turn), math.cos(lean), math.sin(lean)
        axes = [[cos, sin, 0], [-sin * upright, cos * upright, back], [sin * back, -cos * back, upright]]
        return Pen(self.mesh, self.label, self.place((x, y, z)), axes @ self.axes)

    def along(self, wall: Wall, distance: float = 0) -> "Pen":
        """This pen at `distance` along a wall, with x along the wall and y into the room."""
        x, y = wall.point(distance)
        return self.at(x, y, turn=math.atan2(wall.along[1], wall.along[0]))

    def place(self, points: ArrayLike) -> np.ndarray:
        """Take points (..., 3) from the pen's frame to the home's."""
        return np.asarray(points) @ self.axes + self.origin

    def add(self, quads: np.ndarray, material: Material) -> None:
        """Draw faces (N, 4, 3), whose corners run anticlockwise as seen from outside."""
        self.mesh.quads.append(self.place(quads))
        self.mesh.surfaces.append((material, CLASSES.index(self.label)))
        self.mesh.faces += len(quads)

    def box(self, x: Span, y: Span, z: Span, material: Material) -> None:
        self.add(np.array([*sorted(x), *sorted(y), *sorted(z)])[BOX_FACES], material)

    def panel(self, x: Span, y: float, z: Span, material: Material) -> None:
        """Draw one face, looking along +y."""
        self.add(np.array([*sorted(x), y, y, *z])[BOX_FACES[1:2]], material)

    def sheet(self, shape: shapely.Geometry, material: Material, *, downward: bool = False) -> None:
        """Draw a polygon in the xy plane."""
        x0, y0, x1, y1 = shape.bounds
        quad = np.array([x0, x1, y0, y1, 0, 0])[BOX_FACES[5 if downward else 4]]
        corner, diagonal = quad[0, :2], quad[2, :2] - quad[0, :2]
        self.mesh.cutouts[self.mesh.faces] = shapely.transform(shape, lambda points: (points - corner) / diagonal)
        self.add(quad[None], material)

    def turned(self, profile: list[Span], material: Material, sides: int = 8) -> None:
        """Draw a round thing from (radius, z) pairs, listed from the bottom up."""
        radii, heights = np.transpose(profile)
        self._loft(radii[:, None, None] * _circle(sides), heights, material)

    def cushion(self, x: Span, y: Span, z: Span, material: Material) -> None:
        """Draw a box with its upper edges bevelled."""
        bevel = min(0.06, (x[1] - x[0]) / 3, (y[1] - y[0]) / 3, (z[1] - z[0]) / 2)
        outline = np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])])
        top = outline + bevel * np.sign(outline.mean(axis=0) - outline)
        self._loft(np.stack([outline, outline, top]), np.array([z[0], z[1] - bevel, z[1]]), material)
        self.add(np.array([np.c_[top, [z[1]] * 4], np.c_[outline[::-1], [z[0]] * 4]]), material)

    def light(
        self, position: ArrayLike, power: ArrayLike, direction: ArrayLike | None, radius: float, focus: int = 1
    ) -> None:
        towards = None if direction is None else np.asarray(direction) @ self.axes
        self.mesh.lights.append(Light(self.place(position), np.asarray(power), towards, radius, focus))

    def _loft(self, outlines: np.ndarray, heights: np.ndarray, material: Material) -> None:
        rings = np.empty((*outlines.shape[:2], 3))
        rings[..., :2], rings[..., 2] = outlines, heights[:, None]
        beside = np.roll(rings, -1, axis=1)
        self.add(np.stack([rings[:-1], beside[:-1], beside[1:], rings[1:]], axis=2).reshape(-1, 4, 3), material)


@cache
def _circle(sides: int) -> np.ndarray:
    angles = np.arange(sides) * math.tau / sides
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def centred(width: float) -> Span:
    return -width / 2, width / 2
