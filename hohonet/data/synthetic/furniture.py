"""Furniture. Each function draws the piece that it names on the floor, centred on x, with its back at y = 0."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from hohonet.data.synthetic import materials
from hohonet.data.synthetic.materials import BLACK, BULB, MIRROR, SCREEN, STEEL, Material, Palette, colour
from hohonet.data.synthetic.mesh import Pen, Span, centred


class Size(NamedTuple):
    width: float
    depth: float
    height: float
    headroom: float = 0.0  # from its top to the ceiling


Piece = Callable[[Pen, Palette, Size], None]


def _legs(pen: Pen, x: Span, y: Span, height: float, thickness: float, material: Material) -> None:
    for left, back in product((x[0], x[1] - thickness), (y[0], y[1] - thickness)):
        pen.box((left, left + thickness), (back, back + thickness), (0, height), material)


def fronts(pen: Pen, width: float, y: float, z: Span, rows: int, material: Material) -> None:
    """Cupboard doors or drawers, with dark gaps between them."""
    pen.panel(centred(width - 0.02), y + 0.002, z, replace(material, colour=tuple(0.3 * c for c in material.colour)))
    columns = np.linspace(-width / 2, width / 2, max(1, round(width / 0.5)) + 1)
    for (left, right), (bottom, top) in product(pairwise(columns), pairwise(np.linspace(*z, rows + 1))):
        pen.panel((left + 0.007, right - 0.007), y + 0.006, (bottom + 0.007, top - 0.007), material)
        grip = min(max(1.1, bottom + 0.08), top - 0.08)
        pen.panel(((left + right) / 2 - 0.05, (left + right) / 2 + 0.05), y + 0.02, (grip - 0.01, grip + 0.01), BLACK)


def oddments(pen: Pen, palette: Palette, x: Span, y: Span, z: float, most: int) -> None:
    """Vases, boxes and papers on a surface."""
    chance = palette.chance
    for _ in range(chance.randint(0, most) if palette.furnished else 0):
        spot = pen.of("clutter").at(chance.uniform(*x) * 0.8, chance.triangular(*y), z, chance.either_way(0.6))
        size, height = chance.uniform(0.04, 0.11), chance.uniform(0.03, 0.3)
        if chance.happens(0.4):
            spot.turned([(size * 0.6, 0), (size, height / 2), (0.01, height + 0.05)], palette.oddment(), 5)
        else:
            spot.box(centred(3 * size), centred(2 * size), (0, height * 0.7), palette.oddment())


def chair(pen: Pen, palette: Palette, size: Size, finish: tuple[Material, Material] | None = None) -> None:
    frame, cover = finish or (palette.veneer(), palette.fabric())
    pen, x = pen.of("chair"), centred(size.width)
    _legs(pen, x, (0.04, size.depth), 0.42, 0.035, frame)
    pen.box(x, (0.04, size.depth), (0.42, 0.48), cover)
    pen.at(0, 0.05, 0.48, lean=0.12).box(x, (0, 0.05), (0, size.height - 0.48), cover)


def table(pen: Pen, palette: Palette, size: Size) -> None:
    pen, top, y = pen.of("table"), palette.veneer(), (0, size.depth)
    pen.box(centred(size.width), y, (size.height - 0.05, size.height), top)
    legs = palette.chance.choice([top, top, BLACK, STEEL])
    _legs(pen, centred(size.width - 0.08), (0.04, size.depth - 0.04), size.height - 0.05, 0.055, legs)
    oddments(pen, palette, centred(size.width), y, size.height, round(2 * size.width))


def table_with_chairs(pen: Pen, palette: Palette, size: Size) -> None:
    chance, finish = palette.chance, (palette.veneer(), palette.chance.choice([palette.veneer(), palette.fabric()]))
    table(pen.at(y=0.4), palette, Size(size.width, size.depth - 0.8, 0.75))
    seats = int(size.width / 0.62)
    for seat, (y, turn) in product(range(seats), [(0, 0), (size.depth, math.pi)]):
        spot = pen.at(((seat + 0.5) / seats - 0.5) * size.width, y, turn=turn + chance.either_way(0.2))
        chair(spot, palette, Size(0.45, 0.48, size.height), finish)


def desk(pen: Pen, palette: Palette, size: Size) -> None:
    table(pen, palette, Size(size.width, 0.7, 0.74))
    pen.box(centred(0.55), (0.15, 0.18), (0.85, 1.19), SCREEN)
    pen.box(centred(0.12), (0.1, 0.15), (0.74, 0.95), BLACK)
    turn = math.pi + palette.chance.either_way(0.6)
    chair(pen.at(palette.chance.either_way(0.2), size.depth, turn=turn), palette, Size(0.52, 0.52, size.height))


def sofa(pen: Pen, palette: Palette, size: Size) -> None:
    pen, cover, arm = pen.of("sofa"), palette.fabric(), palette.chance.uniform(0.12, 0.24)
    half = size.width / 2
    pen.box(centred(size.width - 0.02), (0.02, size.depth - 0.03), (0.07, 0.29), cover)
    for x in [(-half, arm - half), (half - arm, half)]:
        pen.cushion(x, (0, size.depth), (0.07, 0.62), cover)
    for x in pairwise(np.linspace(arm - half, half - arm, max(1, round(size.width / 0.8)) + 1)):
        pen.cushion(x, (0.2, size.depth), (0.29, 0.46), cover)
        pen.at(0, 0.1, 0.29, lean=0.16).cushion(x, (0, 0.24), (0, size.height - 0.29), cover)
        if palette.chance.happens(0.4):
            pen.at(sum(x) / 2, 0.42, 0.45, lean=0.4).cushion(centred(0.4), (0, 0.12), (0, 0.36), palette.fabric())


def bed(pen: Pen, palette: Palette, size: Size) -> None:
    frame, linen, x = palette.veneer(), palette.white(), centred(size.width)
    pen.box(x, (0, 0.07), (0, size.height), frame)
    pen.box(centred(size.width - 0.06), (0.07, size.depth - 0.03), (0.08, 0.3), frame)
    pen.cushion(centred(size.width - 0.04), (0.07, 0.8), (0.3, 0.54), linen)
    pen.cushion(x, (0.7, size.depth), (0.2, 0.58), palette.fabric())
    for side in pairwise(np.linspace(x[0] + 0.08, x[1] - 0.08, 3 if size.width > 1.2 else 2)):
        pen.at(0, 0.5, 0.53, lean=1.1).cushion(side, (0, 0.14), (0, 0.42), linen)


def bookcase(pen: Pen, palette: Palette, size: Size) -> None:
    pen, wood, chance, half = pen.of("bookcase"), palette.veneer(), palette.chance, size.width / 2
    pen.panel((-half, half), 0.025, (0, size.height), wood)
    for x in [(-half, 0.03 - half), (half - 0.03, half)]:
        pen.box(x, (0, size.depth), (0, size.height), wood)
    shelves = np.linspace(0.06, size.height - 0.03, round(size.height / 0.37) + 1)
    for z in shelves:
        pen.box(centred(size.width - 0.06), (0, size.depth), (z, z + 0.03), wood)
        if z < shelves[-1] and chance.happens(0.85):
            row = (0.03 - half * chance.triangular(0, 1, 1), half * chance.triangular(0, 1, 1) - 0.03)
            spines = palette.patterned(materials.books, colour(0.08, 0.15, 0.5), 1.8)
            pen.box(row, (0.04, size.depth - 0.04), (z + 0.03, z + chance.uniform(0.2, 0.3)), spines)


def cupboard(pen: Pen, palette: Palette, size: Size) -> None:
    wood, low = palette.veneer(), size.height < 1.3
    pen.box(centred(size.width), (0, size.depth), (0, size.height), wood)
    fronts(pen, size.width, size.depth, (0.07, size.height - 0.03), palette.chance.randint(1, 3) if low else 1, wood)
    oddments(pen, palette, centred(size.width), (0, size.depth), size.height, 3 if low else 1)


def television(pen: Pen, palette: Palette, size: Size) -> None:
    cupboard(pen, palette, size._replace(height=0.5))
    pen.box(centred(0.8 * size.width), (0.05, 0.09), (0.62, 0.62 + 0.45 * size.width), SCREEN)


def plant(pen: Pen, palette: Palette, size: Size) -> None:
    chance, pen = palette.chance, pen.at(y=size.depth / 2)
    pen.turned([(0.11, 0), (0.16, 0.32), (0, 0.3)], palette.oddment(), 6)
    green = Material(colour(chance.uniform(0.22, 0.36), 0.55, chance.uniform(0.3, 0.5)))
    for _ in range(9):
        length = (size.height - 0.3) * chance.uniform(0.5, 1)
        frond = pen.at(z=0.28, turn=chance.either_way(math.pi), lean=chance.uniform(0.1, 0.3) / length)
        frond.turned([(0.005, 0), (0.07, 0.7 * length), (0, length)], green, 3)


def standard_lamp(pen: Pen, palette: Palette, size: Size) -> None:
    pen = pen.at(y=size.depth / 2)
    pen.turned([(0.14, 0), (0.015, 0.04), (0.015, size.height - 0.28)], BLACK, 5)
    pen.turned([(0, size.height - 0.28), (0.19, size.height - 0.28), (0.12, size.height)], replace(BULB, glow=1.8))
    pen.light((0, 0, size.height - 0.1), np.multiply(BULB.colour, palette.chance.uniform(0.2, 0.7)), None, 0.28)


def boxes(pen: Pen, palette: Palette, size: Size) -> None:
    for z in pairwise(np.linspace(0, size.height, 1 + round(size.height / 0.35))):
        box = pen.at(y=size.depth / 2, turn=palette.chance.either_way(0.25))
        box.box(centred(0.85 * size.width), centred(0.8 * size.depth), z, palette.oddment())


def painting(pen: Pen, palette: Palette, size: Size) -> None:
    pen.box(centred(size.width), (0, size.depth), (0, size.height), palette.veneer())
    canvas = MIRROR if palette.chance.happens(0.12) else palette.artwork(materials.picture, palette.neutral(0.4, 0.75))
    pen.panel(centred(size.width - 0.08), size.depth + 0.003, (0.04, size.height - 0.04), canvas)


def board(pen: Pen, palette: Palette, size: Size) -> None:
    pen = pen.of("board")
    pen.box(centred(size.width), (0, size.depth), (0, size.height), STEEL)
    pen.box(centred(0.6 * size.width), (0, 0.08), (-0.025, 0), STEEL)
    face = palette.artwork(
        materials.writing, palette.chance.pick({colour(0.6, 0.03, 0.97): 5, colour(0.4, 0.4, 0.3): 1})
    )
    pen.panel(centred(size.width - 0.06), size.depth + 0.003, (0.03, size.height - 0.03), face)
