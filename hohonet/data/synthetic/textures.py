"""Procedural patterns that tile. Each multiplies a material's colour, and has a mean of 1."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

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
