"""A synthetic home's bare rooms: walls with their doors and windows, floors and ceilings."""

import math
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import shapely

from hohonet.data.synthetic import materials
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.materials import BLACK, BULB, MIRROR, STEEL, Material, Palette, colour
from hohonet.data.synthetic.mesh import Pen, Span, centred
from hohonet.data.synthetic.plan import WALL_THICKNESS, Hole, Room, Wall

MARGIN = 0.14

HEADROOM = 2.12

# Each room builds its own half of a wall.
REVEAL = WALL_THICKNESS / 2
SUNLIGHT = 3.0


def cut_holes(chance: Chance, rooms: list[Room]) -> None:
    """Add doors and windows to the rooms' walls, with a door on both sides wherever two rooms connect."""
    door_height = chance.uniform(1.98, 2.12)
    for first, second in combinations([room for room in rooms if not room.host], 2):
        if shapely.dwithin(first.outline, second.outline, WALL_THICKNESS + 0.01):
            lonely = not all(any(wall.holes for wall in room.walls) for room in (first, second))
            if lonely or chance.happens(0.7):
                swings_into, other = chance.sample([first, second], 2)
                _connect(chance, swings_into, other, door_height)
    indoors = shapely.union_all([room.outline for room in rooms])
    for room in rooms:
        if room.host:
            _connect(chance, room.host, room, door_height)
    for room in (room for room in rooms if not room.host):
        sill = chance.pick({chance.uniform(0.7, 1.1): 5, chance.uniform(0.35, 0.7): 1.5})
        lintel = min(room.height - 0.15, door_height + chance.uniform(0, 0.4))
        for wall in room.walls:
            outside = not wall.strip(0.05, wall.length - 0.05, -1, -0.05).intersects(indoors)
            if outside and chance.happens(0.7):
                width = chance.uniform(0.7, 2.3)
                for _ in range(1 + int(wall.length / 2.5)):
                    _add(chance, wall, "window", width, 0.08 if chance.happens(0.12) else sill, lintel)
            for _ in range(1 + int(wall.length / 4)):
                if chance.happens(0.22):
                    _add(chance, wall, "door", chance.choice([0.6, 0.7, 0.8, 0.9, 1.3, 1.6, 2.2]), 0, door_height)


def _connect(chance: Chance, first: Room, second: Room, height: float) -> None:
    width = chance.uniform(1.1, 1.7) if chance.happens(0.1) else chance.uniform(0.7, 0.95)
    twins = sorted(second.walls, key=lambda twin: -twin.length)
    if second.host and twins[-1].length < 1:
        width = max(twins[0].length * chance.uniform(0.6, 1) - 2.1 * MARGIN, 0.7)
    for twin, wall in product(twins, first.walls):
        gap = (wall.start - twin.start) @ wall.inward
        if wall.along @ twin.along > -0.9999 or abs(gap - WALL_THICKNESS) > 1e-4:
            continue
        far = float((twin.start - wall.start) @ wall.along)
        low, high = max(0, far - twin.length) + MARGIN, min(wall.length, far) - MARGIN - width
        if low < high:
            start = chance.choice([low, high, chance.uniform(low, high)])
            slides = width > 1.1 and chance.happens(0.6 if second.host else 0.2)
            wall.holes.append(Hole("door", start, start + width, 0, height, True, chance.happens(0.92), slides))
            twin.holes.append(Hole("door", far - start - width, far - start, 0, height, True, False))
            return


def _add(chance: Chance, wall: Wall, kind: str, width: float, bottom: float, top: float) -> None:
    if (slack := wall.length - width - 4 * MARGIN) > 0:
        start = 2 * MARGIN + chance.triangular(0, slack)
        if all(start > hole.end + 2 * MARGIN or start + width < hole.start - 2 * MARGIN for hole in wall.holes):
            slides = width > 1.1 and chance.happens(0.5)
            wall.holes.append(Hole(kind, start, start + width, bottom, top, slides=slides))


def build_shell(pen: Pen, palette: Palette, room: Room, floor: Material, paint: Material) -> list[shapely.Polygon]:
    """Build a room, and return the floor that its open doors stand on."""
    chance = palette.chance
    thresholds = [
        wall.strip(hole.start, hole.end, -REVEAL, 0.01) for wall in room.walls for hole in wall.holes if not hole.bottom
    ]
    pen.of("floor").sheet(shapely.union_all([room.outline, *thresholds]), floor)
    overhead = paint if chance.happens(0.35) else palette.ceiling
    pen.of("ceiling").at(z=room.height).sheet(room.outline, overhead, downward=True)
    accent = chance.choice(room.walls) if chance.happens(0.25) else None
    cornice = chance.uniform(0.05, 0.12) if chance.happens(0.22) else 0
    dado = chance.uniform(0.8, 1.2) if chance.happens(0.1) else 0
    dressing = chance.pick({"bare": 4, "blind": 3, "curtains": 2})
    leaves = []
    for wall in room.walls:
        beside = pen.along(wall).of("wall")
        face = shapely.box(0, 0, wall.length, room.height)
        for hole in wall.holes:
            face -= shapely.box(hole.start, hole.bottom, hole.end, hole.top)
            middle = beside.at((hole.start + hole.end) / 2).of(hole.kind)
            is_slim = hole.kind == "door" and hole.slides and chance.happens(0.5)
            _frame(middle, hole, *((0.015, palette.white()) if is_slim else (palette.casing_width, palette.trim)))
            if hole.kind == "window":
                _window(middle, palette, hole, dressing)
                if palette.sun @ wall.inward > 0.3:
                    _sun_patches(pen, palette.sun, room, wall, hole, floor)
            elif hole.has_leaf and hole.slides:
                _sliding_door(middle, palette, hole)
            elif hole.has_leaf:
                leaves += _door(middle, palette, hole)
        surface = palette.accent_wall() if wall is accent else paint
        beside.at(lean=math.pi / 2).sheet(face, surface, downward=True)
        for height, depth in [(palette.skirting_height, 0.014), (dado, 0.006)]:
            for span in _clear_spans(wall, height) if height else []:
                beside.box(span, (0, depth), (0, height), palette.trim)
        if chance.happens(0.04) and room.height > 2.35:
            beside.box((0, wall.length), (0, chance.uniform(0.2, 0.6)), (room.height - 0.22, room.height), paint)
        if cornice:
            beside.box((0, wall.length), (0, cornice / 3), (room.height - cornice, room.height), palette.trim)
    return leaves


def beams(pen: Pen, palette: Palette, part: shapely.Polygon, top: float) -> None:
    """Draw beams across the ceiling of one part of a room. `top` is the ceiling's height."""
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
    """Draw a strip of wall above some of the openings between a room's parts."""
    gaps = [ends for part in room.parts for ends in room.openings(part)]
    # Each gap is listed from both sides, in opposite directions.
    for gap in (Wall(*ends) for ends in gaps if (ends[1] - ends[0]).sum() > 0):
        if palette.chance.happens(0.3):
            z = (palette.chance.uniform(HEADROOM, room.height - 0.15), room.height + 0.01)
            pen.of("beam").along(gap).box((0, gap.length), centred(WALL_THICKNESS - 0.004), z, paint)


def lamps(pen: Pen, palette: Palette, part: shapely.Polygon, top: float) -> None:
    """Draw the ceiling lamps of one part of a room, and add their light."""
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


def _clear_spans(wall: Wall, height: float) -> list[Span]:
    ends = sorted(end for hole in wall.holes if hole.bottom < height for end in (hole.start, hole.end))
    return list(zip([0, *ends[1::2]], [*ends[::2], wall.length], strict=True))


def _frame(pen: Pen, hole: Hole, casing: float, material: Material) -> None:
    """The lining of a hole and the casing around it, in one piece."""
    half, depth = (hole.end - hole.start) / 2, (-REVEAL, 0.02)
    for side in (-1, 1):
        pen.box((side * (half - 0.01), side * (half + casing)), depth, (hole.bottom, hole.top - 0.01), material)
    pen.box(centred(2 * (half + casing)), depth, (hole.top - 0.01, hole.top + casing), material)
    if hole.bottom:
        pen.box(
            centred(2 * (half + casing) + 0.02), (-REVEAL, 0.05), (hole.bottom - 0.04, hole.bottom + 0.01), material
        )


def _door(pen: Pen, palette: Palette, hole: Hole) -> list[shapely.Polygon]:
    chance, width = palette.chance, hole.end - hole.start
    swing = chance.pick({chance.uniform(75, 93): 7, chance.uniform(25, 70): 1.5, 0: 1.5}) if hole.through else 0
    if not hole.through:
        pen.panel(centred(width), -REVEAL + 0.002, (0, hole.top), BLACK)
    sides = [-1, 1] if width > 1 else [chance.choice([-1, 1])]
    reach = width / len(sides) - 0.015
    for side in sides:
        turn = math.radians(swing) if side < 0 else math.pi - math.radians(swing)
        leaf = pen.at(side * (width / 2 - 0.012), 0.02 if swing else -0.025, turn=turn)
        leaf.box((0, reach), centred(0.036), (0.012, hole.top - 0.015), palette.door)
        leaf.box((reach - 0.13, reach - 0.05), centred(0.11), (0.98, 1.02), STEEL)
        inset = replace(palette.door, colour=tuple(0.86 * channel for channel in palette.door.colour))
        levels = np.linspace(0.1, hole.top - 0.05, palette.door_panels + 1)
        for bottom, top in pairwise(levels):
            for face, x in [(leaf, (0.12, reach - 0.12)), (leaf.at(turn=math.pi), (0.12 - reach, -0.12))]:
                face.panel(x, 0.02, (bottom + 0.07, top - 0.07), inset)
    return [shapely.LineString(leaf.place([(0, 0, 0), (reach, 0, 0)])[:, :2]).buffer(0.05, 1)] if swing else []


def _sliding_door(pen: Pen, palette: Palette, hole: Hole) -> None:
    chance, half = palette.chance, (hole.end - hole.start) / 2
    face = MIRROR if chance.happens(0.3) else palette.door
    slid = half * chance.uniform(0.6, 0.95) if hole.through and chance.happens(0.7) else 0
    side = chance.choice([-1, 1])
    for middle, y in [(-half / 2, -0.05), (half / 2 - slid, -0.02)]:
        leaf = pen.at(side * middle)
        leaf.box(centred(half + 0.01), (y - 0.015, y), (0, hole.top), palette.door)
        leaf.panel(centred(half - 0.04), y + 0.003, (0.04, hole.top - 0.04), face)


def _sun_patches(pen: Pen, sun: np.ndarray, room: Room, wall: Wall, hole: Hole, floor: Material) -> None:
    """Each pane's patch on the floor. Baked light is too coarse for their sharp edges."""
    for start, end in pairwise(np.linspace(hole.start, hole.end, 3)):
        corners = [
            (start + 0.03, hole.bottom),
            (end - 0.03, hole.bottom),
            (end - 0.03, hole.top),
            (start + 0.03, hole.top),
        ]
        patch = shapely.Polygon([wall.point(along) + z * sun for along, z in corners]) & room.outline
        if patch.geom_type == "Polygon" and patch.area > 0.05:
            pen.of("floor").at(z=0.002).sheet(patch, replace(floor, glow=SUNLIGHT))


def _window(pen: Pen, palette: Palette, hole: Hole, dressing: str) -> None:
    chance, width, height = palette.chance, hole.end - hole.start, hole.top - hole.bottom
    view = palette.artwork(materials.outdoors, colour(0, 0, 1))
    glass = replace(view, glow=chance.triangular(0.5, 4, 0.8), has_depth=chance.happens(0.75))
    pen.panel(centred(width), -REVEAL + 0.005, (hole.bottom, hole.top), glass)
    for x in np.linspace(-width / 2, width / 2, max(1, round(width / 0.8)) + 1):
        pen.box((x - 0.03, x + 0.03), (-REVEAL, -0.02), (hole.bottom, hole.top), palette.trim)
    for z in np.linspace(hole.bottom, hole.top, chance.choice([2, 2, 3, 4])):
        pen.box(centred(width), (-REVEAL, -0.024), (z - 0.022, z + 0.022), palette.trim)
    if dressing == "blind":
        slats = replace(palette.patterned(materials.stripes, palette.neutral(0.8, 0.95), 0.9), turn=math.pi / 2)
        drop = height * chance.uniform(0.15, 1)
        pen.panel(centred(width), -0.01, (hole.top - drop, hole.top), replace(slats, glow=chance.uniform(0.5, 1.2)))
    elif dressing == "curtains":
        folds = palette.patterned(materials.stripes, palette.fabric().colour, 1.6)
        for side in (-1, 1):
            x = (side * width * chance.uniform(0.25, 0.45), side * (width / 2 + 0.13))
            pen.of("clutter").box(x, (0.06, 0.12), (0.05, hole.top + 0.12), folds)
    daylight = np.array(colour(0.6, chance.uniform(0, 0.13), 1)) * width * height * chance.uniform(0.5, 1.4)
    for x in centred(width / 2):
        pen.light((x, 0.05, hole.bottom + 0.6 * height), daylight, (0, 0.94, -0.34), 0.15)
