"""What hangs from a ceiling: beams, the heads of openings, and lamps."""

import math
from itertools import product

import numpy as np
import shapely

from hohonet.data.synthetic.materials import BLACK, BULB, Material, Palette, colour
from hohonet.data.synthetic.mesh import Pen, centred
from hohonet.data.synthetic.plan import WALL_THICKNESS, Room, Wall

HEADROOM = 2.12


def beams(pen: Pen, palette: Palette, part: shapely.Polygon, top: float) -> None:
    chance = palette.chance
    x0, y0, x1, y1 = part.bounds
    width, drop = chance.uniform(0.18, 0.4), min(chance.uniform(0.2, 0.4), top - HEADROOM)
    finish = chance.choice([palette.structure, palette.ceiling, palette.timber])
    lengthwise = x1 - x0 > y1 - y0
    for at in _spread(*((x0, x1) if lengthwise else (y0, y1)), chance.uniform(1.4, 3)):
        across = (at - width / 2, at + width / 2)
        x, y = (across, (y0, y1)) if lengthwise else ((x0, x1), across)
        pen.of("beam").box(x, y, (top - drop, top + 0.01), finish)


def headers(pen: Pen, palette: Palette, room: Room, paint: Material) -> None:
    """Many openings between the parts of a room stop short of the ceiling."""
    gaps = [ends for part in room.parts for ends in room.openings(part)]
    # Each gap is listed from both sides, in opposite directions.
    for gap in (Wall(*ends) for ends in gaps if (ends[1] - ends[0]).sum() > 0):
        if palette.chance.happens(0.3):
            z = (palette.chance.uniform(HEADROOM, room.height - 0.15), room.height + 0.01)
            pen.of("beam").along(gap).box((0, gap.length), centred(WALL_THICKNESS - 0.004), z, paint)


def lamps(pen: Pen, palette: Palette, part: shapely.Polygon, top: float) -> None:
    chance = palette.chance
    kind = chance.pick({"dome": 4, "spots": 3, "panel": 1, "pendant": 1.5, "fan": 0.7})
    downward = kind in ("spots", "panel")
    x0, y0, x1, y1 = part.bounds
    grid = product(_spread(x0, x1, 2 if downward else 4), _spread(y0, y1, 2 if downward else 4))
    spots = [spot for spot in grid if shapely.contains_xy(part, *spot)] or part.representative_point().coords
    tint = np.array(colour(0.09, chance.uniform(0.02, 0.24), 1))
    power = tint * (part.area + 4) / len(spots) * chance.uniform(0.06, 0.22)
    drop = min(0.6, top - 2.05) if kind in ("pendant", "fan") else 0.1
    for x, y in spots:
        lamp = pen.at(x, y, top)
        _fixture(lamp, palette, kind, drop)
        if downward:
            lamp.light((0, 0, -0.1), 2.4 * power, (0, 0, -1), 0.05, focus=3 if kind == "spots" else 1)
        else:
            lamp.light((0, 0, -max(drop, 0.4)), power, None, 0.45)


def _fixture(pen: Pen, palette: Palette, kind: str, drop: float) -> None:
    if kind == "spots":
        pen.of("ceiling").turned([(0, -0.012), (0.075, -0.01)], BULB)
    elif kind == "panel":
        pen.box(centred(1.1), centred(0.3), (-0.04, 0.01), BULB)
    else:
        pen.turned([(0, -drop), (0.13, 0.03 - drop), (0.18, 0.1 - drop), (0, 0.11 - drop)], BULB)
        pen.box(centred(0.025), centred(0.025), (0.1 - drop, 0.01), BLACK)
    for blade in range(5 if kind == "fan" else 0):
        pen.at(z=0.13 - drop, turn=blade * math.tau / 5).box((0.1, 0.62), centred(0.12), (0, 0.01), palette.door)


def _spread(low: float, high: float, spacing: float) -> np.ndarray:
    count = max(1, round((high - low) / spacing))
    return low + (high - low) * (np.arange(count) + 0.5) / count
