"""Placing two cameras' layouts of one room on each other. A pose is always that of b in a's frame."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout, wall_distances
from hohonet.geometry.polygons import outer_ring
from hohonet.geometry.pose import Pose

COLUMNS = 720
SAMPLES = 128
# The cosine between a wall's normal and the ray to it. Below this it is an occlusion edge, not a wall.
EDGE_ON = 0.08
SAME_FACING = math.cos(math.radians(30))
GRID = 15
MAX_TURNS = 3
# Metres: how far apart two views may put one wall, in the search and in each refining step.
SEARCH_TOLERANCE = 0.15
REFINING_TOLERANCES = (0.25, 0.2, 0.15, 0.15, 0.1, 0.1)
# A wall where the other camera sees empty space costs this much; a wall that both see earns 1.
INTRUSION = 1.0
# What straying from the rough pose by its whole allowed error costs, on that scale.
STRAYING = 0.05
# What it earns to have the two rooms' walls parallel, whether or not both cameras see them.
PARALLEL = 0.3
# The usual error of a rough position, and of an angle found from wall directions: metres, metres, radians.
PRIOR_ERROR = np.array([0.3, 0.3, 0.02])
# Points on one wall err together, so this many count as one measurement against the prior.
POINTS_PER_MEASUREMENT = 10
LEAST_MISFIT = 0.01
DOUBT_DISTANCE = 4.5
MIN_POINT_SPACING = 0.05


@dataclass(frozen=True)
class _View:
    """Per column, the nearest wall as `normal · p = offset`; and points spread along the walls, with their normals."""

    normal: np.ndarray  # (2, COLUMNS); zero where the column shows no wall
    offset: np.ndarray
    points: np.ndarray
    point_normals: np.ndarray

    @classmethod
    def of(cls, layout: Layout) -> "_View":
        longitude = np.linspace(-np.pi, np.pi, COLUMNS + 1)
        outline = shapely.get_coordinates(shapely.simplify(layout.polygon.exterior, 0.01))[:-1]
        distance = np.nan_to_num(wall_distances([outline], longitude), posinf=0)
        hits = sphere.heading(longitude) * distance[:, None]
        middle, along = (hits[1:] + hits[:-1]) / 2, np.diff(hits, axis=0)
        normal = sphere.heading(sphere.longitude_of(along) - np.pi / 2)
        offset, reach = (normal * middle).sum(axis=1), np.hypot(*middle.T)
        is_wall = offset > EDGE_ON * reach
        # Between even in angle and even in length: far walls are longer, but less surely placed.
        measure = np.cumsum(is_wall * np.sqrt(np.hypot(*along.T)))
        picked = np.searchsorted(measure, (np.arange(SAMPLES) + 0.5) / SAMPLES * measure[-1])
        normal *= is_wall[:, None]
        return cls(normal.T.astype(np.float32), (offset * is_wall).astype(np.float32), middle[picked], normal[picked])

    def look_at(self, x: np.ndarray, y: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's gap in front of the wall in its direction, whether the two face alike, and the column."""
        column = ((np.arctan2(x, y) / np.float32(2 * np.pi) + 0.5) * COLUMNS).astype(np.intp) % COLUMNS
        nx, ny = self.normal[0].take(column), self.normal[1].take(column)
        facing_x, facing_y = normals.T.astype(np.float32)
        return self.offset.take(column) - nx * x - ny * y, nx * facing_x + ny * facing_y > SAME_FACING, column


def register(
    layout_a: Layout, layout_b: Layout, rough: Pose, *, max_shift: float = 0.7, max_turn: float = math.radians(48)
) -> Pose:
    """Refine the `rough` pose of camera b in a's frame, so that the walls that both layouts show coincide.

    A wall that stands where the other camera sees floor counts against a pose. `max_shift` (metres, per axis) and
    `max_turn` (radians) bound the search. What the walls leave open stays as in `rough`. The layouts must have the
    scale of the pose: see `Layout.at_camera_height`.

    >>> floor = np.array([(-2, -1), (-2, 3), (3, 3), (3, -1)])
    >>> pose = register(Layout(floor, 2.8), Layout(floor - (1, 0.5), 2.8), rough=Pose(0.8, 0.7, 0.1))
    >>> round(pose.x, 2), round(pose.y, 2)
    (1.0, 0.5)
    """
    if not np.isfinite([rough.x, rough.y, rough.angle]).all():
        raise HohonetError(f"the rough pose must be three finite numbers, not {rough}")
    a, b = _View.of(layout_a), _View.of(layout_b)
    limits = np.array([max_shift, max_shift, max_turn])
    centre = np.array([rough.x, rough.y, rough.angle])

    def merit(places: np.ndarray, angle: float) -> np.ndarray:
        straying = (((places - centre[:2]) / max_shift) ** 2).sum(axis=1) + ((angle - rough.angle) / max_turn) ** 2
        return _agreement(a, b, places, angle) - STRAYING * straying

    steps = np.linspace(-max_shift, max_shift, GRID)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) + centre[:2]
    candidates = [(centre, 0.0)]
    for angle, parallel in _likely_angles(a, b, rough.angle, max_turn):
        prior = np.append(centre[:2], angle)
        refined = _refine(a, b, np.append(grid[merit(grid, angle).argmax()], angle), prior)
        candidates += [(pose, parallel) for pose in (prior, refined) if (np.abs(pose - centre) < 1.5 * limits).all()]
    merits = [merit(pose[None, :2], pose[2])[0] + PARALLEL * parallel for pose, parallel in candidates]
    x, y, angle = candidates[np.argmax(merits)][0]
    return Pose(float(x), float(y), math.remainder(angle, math.tau))


def _likely_angles(a: _View, b: _View, rough: float, max_turn: float) -> list[tuple[float, float]]:
    """The angles near `rough` that bring the most walls parallel, each with its share of the best angle's votes."""
    spectra = [
        np.fft.rfft(np.histogram(sphere.longitude_of(view.point_normals), 360, (-np.pi, np.pi))[0] ** 0.5)
        for view in (a, b)
    ]
    blur = np.exp(-0.5 * (np.arange(181) * np.radians(2.5)) ** 2)
    # Longitude runs clockwise and a pose's angle anticlockwise, hence b against a.
    votes = np.fft.irfft(spectra[1] * spectra[0].conj() * blur)
    turn = sphere.wrap_angle(np.radians(np.arange(360)) - rough)
    best = np.flatnonzero((votes >= np.roll(votes, 1)) & (votes > np.roll(votes, -1)) & (np.abs(turn) <= max_turn))
    best = best[np.argsort(-votes[best])[:MAX_TURNS]]
    return [(rough + turn[index], votes[index] / votes.max()) for index in best if votes[index] > 0.05 * votes.max()]


def _agreement(a: _View, b: _View, places: np.ndarray, angle: float) -> np.ndarray:
    """(P,) from -INTRUSION to 1, for b at each of the places (P, 2). What a wall hides counts as nothing."""
    turn, back = Pose(angle=angle), Pose(angle=-angle)
    total = np.zeros(len(places))
    for viewer, seen, rotation, shift in ((a, b, turn, places), (b, a, back, -back.apply(places))):
        x, y = rotation.apply(seen.points).T.astype(np.float32)[:, None] + shift.T.astype(np.float32)[..., None]
        gap, alike, _ = viewer.look_at(x, y, rotation.apply(seen.point_normals))
        close = 1 / (1 + (gap / (SEARCH_TOLERANCE * _doubt(x, y, seen))) ** 2)
        total += (close * alike - INTRUSION * (gap > 0) * (1 - close) ** 2).mean(axis=1) / 2
    return total


def _doubt(x: np.ndarray, y: np.ndarray, seen: _View) -> np.ndarray:
    """From 1 up: an error in a boundary's angle moves a wall by about the square of its distance, in either view."""
    return 1 + (x * x + y * y + (seen.points**2).sum(axis=1, dtype=x.dtype)) / DOUBT_DISTANCE**2


def _refine(a: _View, b: _View, estimate: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Robust Gauss-Newton steps on each view's points against the other's walls, with a weak pull towards `prior`."""
    for tolerance in REFINING_TOLERANCES:
        pose = Pose(*estimate)
        hessian, gradient = np.zeros((3, 3)), np.zeros(3)
        misfit, matched = 0.0, 1e-9
        for viewer, seen, move, sign in ((a, b, pose, 1), (b, a, pose.inverse(), -1)):
            points = move.apply(seen.points)
            gap, alike, column = viewer.look_at(
                points[:, 0], points[:, 1], Pose(angle=move.angle).apply(seen.point_normals)
            )
            normal = viewer.normal[:, column].T
            # Both in a's axes; the arm is from camera b.
            if sign > 0:
                arm = points - estimate[:2]
            else:
                normal, arm = Pose(angle=pose.angle).apply(np.stack([normal, points]))
            jacobian = sign * np.column_stack([normal, arm[:, 0] * normal[:, 1] - arm[:, 1] * normal[:, 0]])
            doubt = _doubt(points[:, 0], points[:, 1], seen)
            weight = alike / (doubt * (1 + (gap / (tolerance * doubt)) ** 2)) ** 2
            weighted = jacobian.T * weight
            misfit, matched = misfit + weight @ gap**2, matched + weight @ doubt**2
            hessian += weighted @ jacobian
            gradient += weighted @ gap
        pull = POINTS_PER_MEASUREMENT * (misfit / matched + LEAST_MISFIT**2) / PRIOR_ERROR**2
        estimate = estimate + np.linalg.solve(hessian + np.diag(pull), gradient + pull * (prior - estimate))
    return estimate


def merge_layouts(layout_a: Layout, layout_b: Layout, pose: Pose) -> Layout:
    """One room from two: both floors' outline in a's frame, under their mean ceiling. If they do not meet, a's."""
    a, b = (
        shapely.Polygon(outer_ring(shapely.Polygon(floor))) for floor in (layout_a.floor, pose.apply(layout_b.floor))
    )
    if not isinstance(union := a.union(b), shapely.Polygon) or union.is_empty:
        return layout_a
    height = (layout_a.height + layout_b.height) / 2
    height = height if height > layout_a.camera_height else layout_a.height
    return Layout(outer_ring(union.simplify(1e-4)), height, layout_a.camera_height, layout_a.scale_assumed)


def pose_from_floor_points(points_a: ArrayLike, points_b: ArrayLike) -> Pose:
    """The pose that lays two or more floor points (N, 2), in metres around b, best on the same points around a."""
    a, b = np.asarray(points_a, dtype=np.float64), np.asarray(points_b, dtype=np.float64)
    if a.shape != b.shape or a.ndim != 2 or a.shape[1] != 2 or len(a) < 2 or not np.isfinite([a, b]).all():
        raise HohonetError(f"give the same two or more finite (x, y) points in both views, not {a.shape} and {b.shape}")
    if min(np.hypot(*np.ptp(points, axis=0)) for points in (a, b)) < MIN_POINT_SPACING:
        raise HohonetError("the floor points are too close together to give a direction; choose ones farther apart")
    spread = (b - b.mean(axis=0)).T @ (a - a.mean(axis=0))
    angle = math.atan2(spread[0, 1] - spread[1, 0], spread.trace())
    x, y = a.mean(axis=0) - Pose(angle=angle).apply(b.mean(axis=0))
    return Pose(float(x), float(y), angle)
