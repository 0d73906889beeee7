"""What stays when a home is empty: kitchens, bathrooms and the like. Each function draws one, as in `furniture`."""

from hohonet.data.synthetic import materials
from hohonet.data.synthetic.furniture import Size, fronts, oddments
from hohonet.data.synthetic.materials import BLACK, CHINA, MIRROR, SCREEN, STEEL, Palette
from hohonet.data.synthetic.mesh import Pen, centred


def counter(pen: Pen, palette: Palette, size: Size) -> None:
    pen.box(centred(size.width - 0.02), (0.01, size.depth - 0.08), (0, 0.1), BLACK)
    pen.box(centred(size.width), (0, size.depth - 0.03), (0.1, 0.87), palette.cabinets)
    fronts(pen, size.width, size.depth - 0.03, (0.1, 0.87), palette.chance.choice([1, 1, 3]), palette.cabinets)
    pen.box(centred(size.width + 0.02), (0, size.depth), (0.87, 0.91), palette.worktop)
    oddments(pen, palette, centred(size.width), (0.1, size.depth - 0.1), 0.91, round(1.5 * size.width))


def kitchen_run(pen: Pen, palette: Palette, size: Size) -> None:
    counter(pen, palette, size)
    pen.of("wall").panel(centred(size.width), 0.008, (0.91, 1.42), palette.tiling(0.8))
    pen.box(centred(size.width), (0, 0.33), (1.42, size.height), palette.cabinets)
    fronts(pen, size.width, 0.33, (1.42, size.height), 1, palette.cabinets)
    if palette.chance.happens(0.4):
        pen.of("wall").box(
            centred(size.width), (0, 0.36), (size.height, size.height + size.headroom), palette.main_wall
        )
    if size.width > 1.6:
        stove = pen.at(palette.chance.either_way(size.width / 2 - 0.4))
        stove.box(centred(0.62), (0.03, size.depth + 0.02), (0.04, 0.92), palette.chance.choice([STEEL, CHINA, BLACK]))
        stove.box(centred(0.52), (0.1, size.depth + 0.03), (0.3, 0.7), SCREEN)
        stove.box(centred(0.54), (0.1, size.depth - 0.06), (0.92, 0.935), BLACK)


def appliance(pen: Pen, palette: Palette, size: Size) -> None:
    shell = palette.chance.choice([STEEL, CHINA])
    pen.box(centred(size.width), (0.03, size.depth), (0, size.height), shell)
    fronts(pen, size.width, size.depth, (0.06, size.height), 2, shell)


def vanity(pen: Pen, palette: Palette, size: Size) -> None:
    counter(pen, palette, size)
    pen.at(0, size.depth / 2, 0.91).turned([(0.14, 0), (0.2, 0.09), (0, 0.03)], CHINA)
    pen.box(centred(0.9 * size.width), (0, 0.02), (1.05, size.height), MIRROR)


def toilet(pen: Pen, palette: Palette, size: Size) -> None:
    pen.cushion(centred(size.width), (0.02, 0.22), (0.35, size.height), CHINA)
    pen.at(y=size.depth - 0.25).turned([(0.15, 0), (0.13, 0.2), (0.22, 0.38), (0.21, 0.43), (0, 0.44)], CHINA)


def bath(pen: Pen, palette: Palette, size: Size) -> None:
    pen.of("wall").panel(centred(size.width), 0.016, (0, size.height), palette.tiling(1.2))
    pen.box(centred(size.width - 0.02), (0.02, size.depth - 0.01), (0, 0.15), CHINA)
    for y in (0.02, size.depth - 0.09):
        pen.box(centred(size.width - 0.18), (y, y + 0.09), (0, 0.52), CHINA)
    for x in (-size.width / 2, size.width / 2 - 0.09):
        pen.box((x, x + 0.09), (0.02, size.depth), (0, 0.52), CHINA)


def shelving(pen: Pen, palette: Palette, size: Size) -> None:
    """A closet's shelves and rail, with clothes if anyone lives here."""
    chance, x = palette.chance, centred(size.width)
    for level in range(chance.choice([1, 1, 2, 4])):
        z = size.height - 0.4 * level
        pen.box(x, (0, size.depth), (z - 0.02, z), palette.trim)
    pen.box(x, (size.depth - 0.05, size.depth - 0.02), (size.height - 0.11, size.height - 0.08), STEEL)
    for _ in range(round(4 * size.width) if palette.furnished else 0):
        drop = (size.height - chance.uniform(0.7, 1.3), size.height - 0.12)
        pen.at(0.9 * chance.uniform(*x)).box(centred(0.1), (0.02, size.depth), drop, palette.fabric())


def wall_cupboard(pen: Pen, palette: Palette, size: Size) -> None:
    pen.box(centred(size.width), (0, size.depth), (0, size.height), palette.cabinets)
    fronts(pen, size.width, size.depth, (0, size.height), 1, palette.cabinets)


def stairs(pen: Pen, palette: Palette, size: Size) -> None:
    """A flight that rises along its wall."""
    steps, side = round(size.height / 0.19), palette.chance.choice([-1, 1])
    for step in range(steps):
        x = (side * size.width * (step / steps - 0.5), side * size.width * ((step + 1) / steps - 0.5))
        top = size.height * (step + 1) / steps
        pen.box(x, (0, size.depth - 0.02), (0, top - 0.04), palette.trim)
        pen.box(x, (0, size.depth), (top - 0.04, top), palette.timber)
        pen.at(sum(x) / 2).box(centred(0.03), (size.depth - 0.07, size.depth - 0.04), (top, top + 0.9), palette.trim)


def fireplace(pen: Pen, palette: Palette, size: Size) -> None:
    pen.box(centred(size.width - 0.1), (0, size.depth - 0.06), (0, size.height - 0.06), palette.accent_wall())
    pen.box(centred(size.width), (0, size.depth), (size.height - 0.06, size.height), palette.trim)
    pen.panel(centred(0.55 * size.width), size.depth - 0.055, (0.08, 0.65 * size.height), BLACK)


def radiator(pen: Pen, palette: Palette, size: Size) -> None:
    fins = palette.patterned(materials.stripes, palette.white().colour, 0.7)
    pen.box(centred(size.width), (0.03, size.depth), (0.12, size.height), fins)


def socket(pen: Pen, palette: Palette, size: Size) -> None:
    pen.of("wall").panel(centred(size.width), size.depth, (0, size.height), CHINA)


def column(pen: Pen, palette: Palette, size: Size) -> None:
    pen, finish = pen.of("column"), palette.structure
    if size.width == size.depth and palette.chance.happens(0.5):
        pen.at(y=size.depth / 2).turned([(size.width / 2, 0), (size.width / 2, size.height)], finish, 12)
    else:
        pen.box(centred(size.width), (0, size.depth), (0, size.height), finish)
