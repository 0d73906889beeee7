"""What a synthetic home's surfaces are made of: procedural patterns, and the materials that are drawn from them.

Each function from `plaster` to `outdoors` draws the pattern that it names, as (SIZE, SIZE) or (SIZE, SIZE, 3) shades.
"""

import colorsys
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from hohonet.data.synthetic.chance import Chance
from hohonet.geometry.sphere import heading

SIZE = 256
LEVELS = 7
VARIANTS = 12
# Stored as uint8, in which this stands for 1.
UNIT = 80
# Each halving of a pattern lies to the right of the last, with a border of one pixel for interpolation.
LEVEL_SIZES = SIZE >> np.arange(LEVELS)
LEVEL_COLUMNS = np.cumsum(LEVEL_SIZES + 2) - (LEVEL_SIZES + 2)
BAND_HEIGHT = SIZE + 2

Y, X = np.mgrid[:SIZE, :SIZE].astype(np.float32) / SIZE

Colour = tuple[float, ...]


def noise(rng: Generator, rows: int, columns: int | None = None) -> np.ndarray:
    """(SIZE, SIZE) smooth noise that tiles, with this many bumps each way."""
    coarse = rng.standard_normal((rows, columns or rows), dtype=np.float32)
    return cv2.remap(coarse, X * (columns or rows), Y * rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def _courses(rng: Generator, rows: int, columns: int, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of blocks: a random shade for each block, and where the joints are."""
    row = (Y * rows).astype(int)
    along = (X + shifts[row]) % 1 * columns
    joints = (Y * rows % 1 < rows / SIZE) | (along % 1 < columns / SIZE)
    return rng.standard_normal((rows, columns))[row, along.astype(int)], joints


def plaster(rng: Generator) -> np.ndarray:
    return 1 + rng.uniform(0.002, 0.02) * (noise(rng, 5) + noise(rng, 64))


def grain(rng: Generator) -> np.ndarray:
    return 1 + rng.uniform(0.05, 0.14) * (noise(rng, 3, 24) + noise(rng, 6, 96))


def planks(rng: Generator) -> np.ndarray:
    rows = int(rng.integers(9, 24))
    shade, joints = _courses(rng, rows, int(rng.integers(1, 4)), rng.random(rows))
    return np.exp(rng.uniform(0.1, 0.26) * shade) * grain(rng).T * np.where(joints, rng.uniform(0.45, 0.8), 1)


def tiles(rng: Generator) -> np.ndarray:
    rows = int(rng.choice([4, 6, 8]))
    shade, joints = _courses(rng, rows, rows // int(rng.integers(1, 3)), np.zeros(rows))
    face = np.exp(rng.uniform(0.03, 0.14) * shade + rng.uniform(0.01, 0.07) * (noise(rng, 12) + noise(rng, 40)))
    return face * np.where(joints | np.roll(joints, (1, 1), (0, 1)), rng.choice([0.4, 0.55, 0.7, 1.5]), 1)


def panels(rng: Generator) -> np.ndarray:
    _, joints = _courses(rng, 4, int(rng.choice([2, 4])), np.zeros(4))
    return plaster(rng) * np.where(joints | np.roll(joints, (1, 1), (0, 1)), rng.uniform(0.5, 0.8), 1)


def bricks(rng: Generator) -> np.ndarray:
    shade, joints = _courses(rng, 24, 8, np.arange(24) % 2 / 16)
    return np.where(joints, 1.6, np.exp(0.18 * shade + 0.08 * noise(rng, 64)))


def carpet(rng: Generator) -> np.ndarray:
    return 1 + rng.uniform(0.03, 0.08) * (noise(rng, 5) + noise(rng, 14) + 0.6 * noise(rng, 40) + noise(rng, 128))


def stone(rng: Generator) -> np.ndarray:
    veins = np.abs(noise(rng, 4) + 0.4 * noise(rng, 14) + 0.15 * noise(rng, 50))
    return carpet(rng) * (1 - rng.uniform(0.1, 0.4) * np.exp(-8 * veins))


def stripes(rng: Generator) -> np.ndarray:
    return 1 + rng.uniform(0.08, 0.25) * np.tanh(2 * np.sin(2 * np.pi * rng.integers(8, 20) * X) + noise(rng, 1, 16))


def motif(rng: Generator) -> np.ndarray:
    """A mirrored figure, repeated, as on rugs and wallpaper."""
    repeats = rng.integers(1, 5)
    x, y = (np.abs(axis * repeats % 1 - 0.5) * SIZE for axis in (X, Y))
    figure = noise(rng, int(rng.integers(6, 16)))[y.astype(int), x.astype(int)]
    inks = np.exp(rng.uniform(0.15, 0.5) * (rng.normal(0, 1, (4, 1)) + rng.normal(0, 0.4, (4, 3))))
    return inks[np.digitize(figure, [-0.6, 0, 0.6])]


def picture(rng: Generator) -> np.ndarray:
    shapes = np.round(noise(rng, 3) + 0.5 * noise(rng, 7))[..., None] * rng.normal(0.5, 0.15, 3)
    wash = noise(rng, 3, 2)[..., None] * rng.uniform(0, 0.4) * np.array([1, 0.2, -1])
    return np.exp(shapes + wash + 0.2 * noise(rng, 24)[..., None])


def books(rng: Generator) -> np.ndarray:
    spine = np.cumsum(rng.random(SIZE) < 0.2)
    return np.exp(rng.normal(0, 0.7, (SIZE + 1, 1)) + rng.normal(0, 0.4, (SIZE + 1, 3)))[np.tile(spine, (SIZE, 1))]


def writing(rng: Generator) -> np.ndarray:
    return 1 - 0.5 * ((np.abs(noise(rng, 40)) < 0.15) & (noise(rng, 4) > 0.3) & (Y * 9 % 1 < 0.6))


def outdoors(rng: Generator) -> np.ndarray:
    """Sky over trees and houses. The first row is the bottom."""
    leaves = noise(rng, 10) + noise(rng, 40)
    ground = np.exp(0.3 * leaves)[..., None] * np.array([0.3, 0.38, 0.22]) * rng.uniform(0.7, 1.8)
    shade, _ = _courses(rng, 5, 3, rng.random(5))
    ground = np.where((shade > rng.uniform(0, 1.5))[..., None], shade[..., None] * rng.uniform(0.4, 0.55, 3), ground)
    sky = rng.uniform(0.3, 0.8) + 0.15 * noise(rng, 1, 5) + 0.05 * leaves < Y
    return np.where(sky[..., None], 1.3 - rng.random() * Y[..., None] * np.array([0.6, 0.35, 0]), ground)


Pattern = Callable[[Generator], np.ndarray]


@cache
def band(pattern: Pattern, variant: int) -> np.ndarray:
    """(BAND_HEIGHT, W, 3) uint8: the pattern at every level of detail."""
    shades = np.atleast_3d(pattern(np.random.default_rng([variant, *pattern.__name__.encode()])))
    stored = (shades * (UNIT / shades.mean())).round().clip(0, 255)
    level: np.ndarray = np.broadcast_to(stored, (SIZE, SIZE, 3)).astype(np.uint8)
    levels = np.zeros((BAND_HEIGHT, (LEVEL_SIZES + 2).sum(), 3), np.uint8)
    for size, column in zip(LEVEL_SIZES, LEVEL_COLUMNS, strict=True):
        level = cv2.resize(level, (size, size), interpolation=cv2.INTER_AREA)
        levels[: size + 2, column : column + size + 2] = cv2.copyMakeBorder(level, 1, 1, 1, 1, cv2.BORDER_WRAP)
    return levels


@dataclass(frozen=True)
class Material:
    """A surface's look. `colour` is linear RGB. The pattern repeats every `size` metres, or at 0 fills each face."""

    colour: Colour
    pattern: Pattern = plaster
    variant: int = 0
    size: float = 2.0
    turn: float = 0.0
    gloss: float = 0.0
    glow: float = 0.0
    has_depth: bool = True


def colour(hue: float, saturation: float, value: float) -> Colour:
    """Linear RGB from hue, saturation and value, each from 0 to 1."""
    return tuple(channel**2.2 for channel in colorsys.hsv_to_rgb(hue % 1, saturation, value))


BLACK = Material(colour(0, 0, 0.13))
STEEL = Material(colour(0.6, 0.03, 0.62), gloss=0.15)
CHINA = Material(colour(0, 0, 0.93))
SCREEN = Material(colour(0.6, 0.1, 0.1), gloss=0.04)
MIRROR = Material(colour(0, 0, 0.2), gloss=0.85, has_depth=False)
BULB = Material(colour(0.11, 0.12, 1), glow=5)


class Palette:
    """Draws random materials, each method for the surface that it names. Its attributes hold through a home."""

    def __init__(self, chance: Chance, furnished: bool, workplace: bool) -> None:
        self.chance = chance
        self.furnished = furnished
        # Few variants per home keep its texture atlas small.
        self.variants = chance.sample(range(VARIANTS), 2)
        self.timber = self.wood()
        self.trim = self.white() if chance.happens(0.65) else self.timber
        self.door = self.trim if chance.happens(0.7) else self.wood()
        self.main_wall = self.paint()
        self.main_floor = self.floor()
        self.ceiling = self.white()
        if workplace and chance.happens(0.5):
            self.ceiling = self.patterned(panels, self.ceiling.colour, 2.4)
        self.cabinets = chance.choices([self.white(), self.wood(), Material(self.neutral(0.25, 0.7))], [4, 4, 1])[0]
        self.worktop = self.patterned(stone, self.neutral(0.15, 0.92), 1)
        self.structure = chance.choice([self.main_wall, self.patterned(carpet, self.neutral(0.5, 0.8))])
        self.skirting_height = chance.pick({0.0: 1, chance.uniform(0.04, 0.16): 3})
        self.casing_width = chance.uniform(0.04, 0.11)
        self.door_panels = chance.choice([0, 0, 1, 2, 3])
        # How far sunlight travels over the plan for each metre that it falls; zero on a dull day.
        self.sun = heading(np.array(chance.either_way(math.pi))) * chance.pick({0.0: 3, chance.uniform(0.5, 2.2): 2})

    def patterned(self, pattern: Pattern, tint: Colour, size: float = 2.0) -> Material:
        return Material(tint, pattern, self.chance.choice(self.variants), size * self.chance.uniform(0.8, 1.25))

    def neutral(self, darkest: float, lightest: float) -> Colour:
        warm = self.chance.happens(0.75)
        hue = self.chance.uniform(0.07, 0.13) if warm else self.chance.uniform(0.3, 0.65)
        return colour(hue, self.chance.uniform(0, 0.27 if warm else 0.1), self.chance.uniform(darkest, lightest))

    def bright(self) -> Colour:
        hue = self.chance.choice([0, 0.05, 0.11, 0.28, 0.5, 0.6, 0.62]) + self.chance.either_way(0.04)
        return colour(hue, self.chance.uniform(0.15, 0.65), self.chance.uniform(0.3, 0.8))

    def white(self) -> Material:
        return Material(colour(0.12, self.chance.uniform(0, 0.06), self.chance.uniform(0.86, 0.95)))

    def wood(self, pattern: Pattern = grain, size: float = 1.2) -> Material:
        value = self.chance.uniform(0.34, 0.8)
        saturation = self.chance.triangular(0.1, 0.68, 0.5)
        return self.patterned(pattern, colour(0.04 + 0.065 * value, saturation, value), size)

    def paint(self) -> Material:
        pastel = colour(self.chance.random(), self.chance.uniform(0.04, 0.2), self.chance.uniform(0.6, 0.88))
        return self.patterned(plaster, self.chance.pick({self.neutral(0.68, 0.93): 5, pastel: 1}))

    def accent_wall(self) -> Material:
        options = [
            self.patterned(plaster, self.bright()),
            self.patterned(plaster, self.neutral(0.35, 0.7)),
            self.patterned(self.chance.choice([motif, stripes]), self.neutral(0.6, 0.85), 0.8),
            self.patterned(bricks, self.chance.choice([colour(0.04, 0.5, 0.55), self.neutral(0.5, 0.8)])),
            replace(self.wood(planks, 2.4), turn=math.pi / 2),
        ]
        return self.chance.choices(options, [3, 2, 2, 1, 1])[0]

    def tiling(self, size: float) -> Material:
        return self.patterned(tiles, self.neutral(0.45, 0.9), size)

    def floor(self) -> Material:
        kind = self.chance.pick({"planks": 4.5, "tiles": 2, "carpet": 3, "stone": 1})
        if kind == "carpet":
            return self.patterned(carpet, self.chance.pick({self.neutral(0.35, 0.78): 6, self.bright(): 1}), 3)
        hard = {
            "planks": self.wood(planks, 2.6),
            "tiles": self.tiling(2.4),
            "stone": self.patterned(stone, self.neutral(0.4, 0.85), 3),
        }[kind]
        turn = self.chance.pick({0.0: 6, math.pi / 2: 6, math.pi / 4: 1})
        return replace(hard, turn=turn, gloss=self.chance.uniform(0, 0.04))

    def fabric(self) -> Material:
        pattern = self.chance.pick({carpet: 6, stripes: 1, motif: 1})
        return self.patterned(pattern, self.neutral(0.2, 0.88) if self.chance.happens(0.6) else self.bright(), 0.9)

    def veneer(self) -> Material:
        """For furniture."""
        return self.chance.choices([self.timber, self.wood(), self.white(), BLACK], [3, 3, 3, 1])[0]

    def oddment(self) -> Material:
        return Material(self.bright() if self.chance.happens(0.5) else self.neutral(0.15, 0.95))

    def artwork(self, pattern: Pattern, tint: Colour) -> Material:
        return Material(tint, pattern, self.chance.randrange(VARIANTS), size=0)
