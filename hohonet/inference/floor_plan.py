"""A room's walls, with their lengths and how much of each was seen, and its floor plan as SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import shapely

from hohonet.geometry.layout import Layout, unhidden
from hohonet.geometry.polygons import edge_facings, room_yaw
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import sample_panorama
from hohonet.inference.views import View

# An edge this close to the line of sight is where the view is cut off, and not a wall that was seen.
EDGE_ON = np.sin(np.radians(1))
SAMPLES = 50

# In the drawing's units, which are pixels at its natural size.
WIDTH, ROOM, MARGIN, HEADER, FOOTER = 840, 620, 100, 64, 80
LETTER, GAP = 14, 18
MAX_TITLE = 60
ARROW = np.array([(0, 9), (0, 30), (-5, 22), (0, 30), (5, 22)])
BAR_LENGTHS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
INK, FAINT, FLOOR, CAMERA = "#222", "#666", "#f4f0e6", "#d9480f"


@dataclass(frozen=True, eq=False)
class Wall:
    """One wall on the floor plan, from `start` to `end`, (2,) metres each, left to right as seen from inside."""

    start: np.ndarray
    end: np.ndarray

    @property
    def length(self) -> float:
        return float(np.hypot(*(self.end - self.start)))

    @property
    def outward(self) -> np.ndarray:
        """(2,) the unit normal that points out of the room."""
        x, y = (self.end - self.start) / max(self.length, 1e-9)
        return np.array([-y, x])

    def points(self, count: int) -> np.ndarray:
        """(count, 2) the middles of `count` equal parts of the wall."""
        return self.start + (np.arange(count)[:, None] + 0.5) / count * (self.end - self.start)

    def in_sight(self, layout: Layout, count: int) -> np.ndarray:
        """(count,) whether each of `points` faces the camera, with no other wall before it."""
        points = self.points(count)
        return unhidden(layout.floor, points) & (points @ self.outward > EDGE_ON * np.hypot(*points.T))

    def seen(self, layout: Layout, view: View) -> np.ndarray:
        """(SAMPLES,) whether the picture shows any of the wall's height there. Elsewhere the wall is a guess."""
        seen = self.in_sight(layout, SAMPLES)
        if view.photo.seen is not None:
            rays = wall_rays(layout, self.points(SAMPLES), SAMPLES)
            seen &= sample_panorama(view.photo.seen, view.picture_rays(rays), nearest=True).any(axis=0)
        return seen


def walls_of(layout: Layout) -> list[Wall]:
    """The wall that leaves each corner of the floor, clockwise."""
    return list(map(Wall, layout.floor, np.roll(layout.floor, -1, axis=0)))


def wall_rays(layout: Layout, points: np.ndarray, rows: int) -> np.ndarray:
    """(rows, N, 3) float32 points on the vertical over each of (N, 2) floor points, from ceiling down to floor."""
    # Each coordinate lies in one piece, which NumPy fills and reads several times faster.
    rays = np.empty((3, rows, len(points)), np.float32)
    rays[:2] = points.T.astype(np.float32, order="C")[:, None]
    rays[2] = np.linspace(layout.ceiling_above_camera, -layout.camera_height, rows, dtype=np.float32)[:, None]
    return rays.transpose(1, 2, 0)


def draw_floor_plan(layout: Layout, view: View, title: str) -> str:
    """Draw the room from above as SVG text, with its walls' lengths, and turned to set them square to the page."""
    turn = Pose(angle=room_yaw(*edge_facings(layout.floor)))
    extent = turn.apply(np.vstack([layout.floor, [0, 0]]))
    scale = ROOM / np.ptp(extent, axis=0).max()
    height = round(HEADER + 2 * MARGIN + FOOTER + scale * np.ptp(extent[:, 1]))
    # SVG's y runs down the page.
    to_page = np.array([scale, -scale])
    (left, _), (right, far) = extent.min(axis=0), extent.max(axis=0)
    camera = np.array([WIDTH / 2, HEADER + MARGIN]) - to_page * [(left + right) / 2, far]
    outline = camera + to_page * extent[:-1]

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height}")
    _set(svg, width=WIDTH, height=height, font_family="sans-serif", font_size=LETTER, fill=INK)
    _add(svg, "title", title)
    _add(svg, "rect", width=WIDTH, height=height, fill="white")
    _add(svg, "polygon", id="floor", points=_points(outline), fill=FLOOR)
    arrow = camera + turn.apply(ARROW) * (1, -1)
    occupied = [shapely.linearrings(outline).buffer(3), shapely.linestrings([camera, arrow[1]]).buffer(6)]
    guessed = False
    for wall in sorted(walls_of(layout), key=lambda wall: -wall.length):
        group, seen = _add(svg, "g"), wall.seen(layout, view)
        start, end = camera + to_page * turn.apply(np.array([wall.start, wall.end]))
        _draw_wall(group, start, end, seen)
        _draw_dimension(group, start, end, wall.length, occupied)
        guessed |= not seen.all()
    _add(svg, "circle", id="camera", cx=f"{camera[0]:.1f}", cy=f"{camera[1]:.1f}", r=5, fill=CAMERA)
    _line(svg, arrow, CAMERA, id="arrow", stroke_width=2)
    _draw_captions(svg, layout, title, height, guessed)
    _draw_scale_bar(svg, scale, height)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def _draw_wall(group: Element, start: np.ndarray, end: np.ndarray, seen: np.ndarray) -> None:
    marks, first = np.linspace(start, end, len(seen) + 1), 0
    for solid, run in groupby(seen):
        last = first + len(list(run))
        if solid:
            _line(group, marks[[first, last]], INK, stroke_width=4, stroke_linecap="round")
        else:
            _line(group, marks[[first, last]], FAINT, stroke_width=2, stroke_dasharray="6 5")
        first = last


def _draw_dimension(
    group: Element, start: np.ndarray, end: np.ndarray, length: float, occupied: list[shapely.Geometry]
) -> None:
    """The length is a tooltip and, unless the wall is tiny, a label at the nearest spot that is free."""
    text, middle = f"{length:.2f} m", (start + end) / 2
    _add(group, "title", text)
    if np.hypot(*(end - start)) < LETTER:
        return
    out = Wall(end, start).outward  # the page is the plan's mirror image
    # Lettering reads from the bottom of the page or from its right.
    angle = (np.degrees(np.arctan2(*(end - start)[::-1])) + 95) % 180 - 95
    half = 0.3 * LETTER * len(text) * np.array([-out[1], out[0]])
    for steps in (1, 2, 3, -1, 4, -2):
        centre = middle + out * (steps * GAP + np.sign(steps) * 0.7 * LETTER)
        box = shapely.linestrings([centre - half, centre + half]).buffer(0.55 * LETTER, cap_style="flat")
        if not shapely.intersects(box, occupied).any():
            occupied.append(box)
            near, level, far = (out * (steps * GAP + np.sign(steps) * past) for past in (6 - abs(steps) * GAP, 0, 4))
            for ends in ([start + near, start + far], [start + level, end + level], [end + near, end + far]):
                _line(group, ends, FAINT, stroke_width=0.7)
            placement = f"translate({_points([centre])}) rotate({angle:.1f})"
            _add(group, "text", text, transform=placement, y=f"{0.35 * LETTER:.1f}", text_anchor="middle")
            return


def _draw_captions(svg: Element, layout: Layout, title: str, height: int, guessed: bool) -> None:
    short = title if len(title) <= MAX_TITLE else title[: MAX_TITLE - 1] + "…"
    _add(svg, "text", short, x=24, y=34, font_size=20, font_weight="bold")
    room = layout.polygon
    _add(
        svg, "text", f"Area {room.area:.1f} m², perimeter {room.length:.2f} m, height {layout.height:.2f} m", x=24, y=58
    )
    assumed = "an assumed" if layout.scale_assumed else "the given"
    notes = [
        f"The scale comes from {assumed} camera height of {layout.camera_height:.3g} m.",
        "The dot is the camera, and its arrow points at the centre of the picture.",
        *["Dashed edges were not seen."] * guessed,
    ]
    for line, note in enumerate(notes):
        _add(svg, "text", note, x=24, y=height - FOOTER + 20 * (line + 1), fill=FAINT)


def _draw_scale_bar(svg: Element, scale: float, height: int) -> None:
    metres = max((length for length in BAR_LENGTHS if length * scale < WIDTH / 5), default=BAR_LENGTHS[0])
    right, left, level = WIDTH - 24, WIDTH - 24 - metres * scale, height - FOOTER + 40
    _line(svg, [(left, level - 6), (left, level), (right, level), (right, level - 6)], INK, stroke_width=1.5)
    _add(svg, "text", f"{metres:g} m", x=f"{(left + right) / 2:.1f}", y=level - 8, text_anchor="middle")


def _line(parent: Element, points: Iterable, colour: str, **style: object) -> None:
    _add(parent, "polyline", None, points=_points(points), fill="none", stroke=colour, **style)


def _add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    element = SubElement(parent, tag)
    element.text = text
    _set(element, **attributes)
    return element


def _set(element: Element, **attributes: object) -> None:
    element.attrib |= {name.replace("_", "-"): str(value) for name, value in attributes.items()}


def _points(points: Iterable) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
