"""Fitting a room to a layout network's signals: first straight walls, then the floor that they enclose.

The signals are per column. `boundary`, (2, W), is where the wall meets the ceiling and the floor, in radians, positive
downward. `corner`, (W,), is the probability of a corner.

Along a wall, nearness (1 / distance) is `line · heading(longitude)`: linear in the line's two numbers. Running sums
then give the least-squares wall of any run of columns at once, and dynamic programming picks the best cuts.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, MAX_CORNERS, Layout, wall_distances
from hohonet.geometry.polygons import meeting_points, room_yaw, snap

MIN_WIDTH, MAX_WIDTH = 8, 16384
# Radians. An untrained network puts boundaries on the horizon or past it, where walls would be endlessly far.
MARGIN = 0.02

SNAP_TOLERANCE = np.radians(12)
# A wall off the room's axes must explain this much more, in units of the price of a wall.
SLANT_PRICE = 1.0
# Once the cuts are settled it must explain more still. As a price in the search, this would turn slants into stairs.
SLANT_PROOF = 8.0

# The boundary error that is put down to noise: a multiple of what a coarse fit leaves, within these limits.
LEAST_NOISE = 0.25  # columns
MOST_NOISE = np.radians(1)
NOISE_PER_RESIDUAL = 5
# A further wall must remove an error of that size over this much of the horizon.
NOISE_SPAN = np.radians(25)
# The share of a wall's price that a certain corner takes off.
CORNER_DISCOUNT = 0.8
# Networks err in angle, but a far wall's error costs more floor: columns count by this power of their distance.
FAR_WEIGHT = 1.5
# Boundaries steeper than this (radians per radian) are blurred occlusion edges more often than walls.
STEEP = 2.0
# Two walls share a corner if their lines meet this close to the cut between them.
CORNER_REACH = np.radians(3)
MAX_CUTS = 100
MAX_CEILING_MISMATCH = 0.15
# Walls that match the boundary with a lower IoU than this do not describe it, and it is only simplified.
MIN_FIDELITY = 0.8


def fit_layout(boundary: np.ndarray, corner: np.ndarray | None = None) -> Layout:
    """Fit a room with straight walls to a `boundary`, (2, W) radians, and a `corner` probability, (W,).

    The result is the visible room, as a valid polygon, with the camera at 1.6 m. Walls nearly on the room's own axes
    are put on them; slanted walls and occlusion edges stay.

    >>> truth = Layout(np.array([(-2, -1), (-2, 3), (2, 3), (2, -1)]), height=2.8)
    >>> room = fit_layout(truth.boundary(1024))
    >>> len(room.floor), round(room.polygon.area, 1), round(room.height, 1)
    (4, 16.0, 2.8)
    """
    rise, drop = boundary_slopes(boundary)
    width = len(drop)
    corner = np.zeros(width) if corner is None else corner_probability(corner, width)
    ratio = float(np.median(rise / drop))
    drop = _combine(rise / ratio, drop, ratio)

    angle = np.arctan(drop)
    step = (angle - np.roll(angle, 1)) * width / (2 * np.pi)
    first = _surest_cut(angle, step, corner)
    drop, angle, step, corner = np.roll([drop, angle, step, corner], -first, axis=1)
    longitude = sphere.column_to_longitude(first + np.arange(width), width)
    nearness = drop / ASSUMED_CAMERA_HEIGHT

    steepness = np.minimum(np.abs(step), np.abs(np.roll(step, -1)))
    # The first factor turns an error in nearness into one in angle.
    weight = (ASSUMED_CAMERA_HEIGHT / (1 + drop**2)) ** 2 * (np.median(drop) / drop) ** FAR_WEIGHT
    weight *= 2 * np.pi / width / NOISE_SPAN / (1 + (steepness / STEEP) ** 4)
    cuts = _possible_cuts(angle, step, corner)
    price = 1 - CORNER_DISCOUNT * corner[cuts] ** 2
    coarse = find_walls(longitude, nearness, weight / MOST_NOISE**2, cuts, price, square=False)
    residual = np.median(np.abs(np.arctan(ASSUMED_CAMERA_HEIGHT * coarse.nearness(longitude)) - angle))
    noise = np.clip(NOISE_PER_RESIDUAL * residual, LEAST_NOISE * 2 * np.pi / width, MOST_NOISE)
    walls = find_walls(longitude, nearness, weight / noise**2, cuts, price)

    floor = _outline(walls, longitude, nearness)
    if len(floor) < 3 or not shapely.Polygon(floor).is_valid or _fidelity(floor, longitude, nearness) < MIN_FIDELITY:
        floor = _rough_outline(longitude, nearness)
    return Layout(floor, ASSUMED_CAMERA_HEIGHT * (1 + ratio))


def trace_layout(boundary: np.ndarray) -> Layout:
    """The room that a `boundary`, (2, W) radians, outlines with no fitting, with the camera at 1.6 m.

    It has a corner for each column, up to `MAX_CORNERS`.
    """
    rise, drop = boundary_slopes(boundary)
    floor = sphere.heading(sphere.longitudes(len(drop))) * (ASSUMED_CAMERA_HEIGHT / drop)[:, None]
    every = 1 + (len(floor) - 1) // MAX_CORNERS  # a very wide panorama has more columns than a layout may have corners
    return Layout(floor[::every], ASSUMED_CAMERA_HEIGHT * (1 + float(np.median(rise / drop))))


def boundary_slopes(boundary: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Check a (2, W) boundary, and return its rise to the ceiling and drop to the floor per metre, (W,) each.

    Both are always positive, even where the boundary is on the wrong side of the horizon.
    """
    boundary = np.asarray(boundary, dtype=np.float64)
    if boundary.ndim != 2 or len(boundary) != 2 or not MIN_WIDTH <= boundary.shape[1] <= MAX_WIDTH:
        raise HohonetError(f"a boundary must be (2, W) with W from {MIN_WIDTH} to {MAX_WIDTH}, not {boundary.shape}")
    _require_finite(boundary, "boundary")
    rise, drop = np.tan(np.clip([-boundary[0], boundary[1]], MARGIN, np.pi / 2 - MARGIN))
    return rise, drop


def corner_probability(corner: ArrayLike, width: int) -> np.ndarray:
    """Check that a corner signal is (W,) and finite, and return it clipped to [0, 1]."""
    corner = np.asarray(corner, dtype=np.float64)
    if corner.shape != (width,):
        raise HohonetError(f"the corner signal must be ({width},), one value per boundary column, not {corner.shape}")
    _require_finite(corner, "corner signal")
    return corner.clip(0, 1)


def peaks(signal: np.ndarray, window: int) -> np.ndarray:
    """The columns that are the highest of the `window` around them, highest first. The two ends are neighbours."""
    padded = np.pad(signal, (window // 2, (window - 1) // 2), mode="wrap")
    columns = np.flatnonzero(signal == np.lib.stride_tricks.sliding_window_view(padded, len(signal)).max(axis=0))
    return columns[np.argsort(-signal[columns], kind="stable")]


def _require_finite(signal: np.ndarray, name: str) -> None:
    if not np.isfinite(signal).all():
        raise HohonetError(f"the {name} holds NaN or infinity; the model that gave it may have diverged")


@dataclass(frozen=True)
class Walls:
    """Wall i is the line `lines[i] · p = 1`, seen from column `starts[i]` up to the next wall's start."""

    starts: np.ndarray
    lines: np.ndarray

    def nearness(self, longitude: np.ndarray) -> np.ndarray:
        """(W,) the inverse distance to each column's wall."""
        lines = self.lines.repeat(np.diff(self.starts, append=len(longitude)), axis=0)
        return (lines * sphere.heading(longitude)).sum(axis=1)


def find_walls(
    longitude: np.ndarray,
    nearness: np.ndarray,
    weight: np.ndarray,
    cuts: np.ndarray,
    price: np.ndarray,
    *,
    square: bool = True,
) -> Walls:
    """Cut the horizon into the walls with the least weighted squared error plus the `price` of each cut that is used.

    `longitude`, `nearness` and `weight` are (W,). `cuts` and `price` are (K,): the rising columns at which a wall may
    start, of which the first is 0 and is always used. With `square`, walls go onto the room's axes where that is cheap.
    """
    x, y = sphere.heading(longitude).T
    terms = weight * np.stack([x * x, x * y, y * y, x * nearness, y * nearness, nearness * nearness])
    running = np.pad(np.add.reduceat(terms, cuts, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    # Every run of columns between two cuts, ordered by its end and then by its start.
    end, start = np.tril_indices(len(cuts) + 1, -1)
    xx, xy, yy, xn, yn, nn = running[:, end] - running[:, start]

    # The ridge makes a wall of one column face the camera.
    ridge = 1e-8 * (xx + yy) + 1e-12 * running[[0, 2], -1].sum()
    free = np.stack([(yy + ridge) * xn - xy * yn, (xx + ridge) * yn - xy * xn], axis=1)
    free /= ((xx + ridge) * (yy + ridge) - xy * xy)[:, None]
    free_error = nn - free[:, 0] * xn - free[:, 1] * yn
    runs = _cheapest_runs(free_error + price[start], len(cuts))
    if not square:
        return Walls(cuts[start[runs]], free[runs])

    # A wall tells its direction by how widely its columns spread.
    certainty = (xx * yy - xy * xy)[runs].clip(0) / (xx + yy + ridge)[runs]
    facing = sphere.longitude_of(free)
    axis, near_axis = snap(facing, room_yaw(facing[runs], np.sqrt(certainty)), SNAP_TOLERANCE)
    a, b = np.sin(axis), np.cos(axis)
    reach = (a * xn + b * yn) / (a * a * xx + 2 * a * b * xy + b * b * yy + ridge)
    square_error = np.where(near_axis, nn - reach * (a * xn + b * yn), np.inf)
    runs = _cheapest_runs(np.minimum(square_error, free_error + SLANT_PRICE) + price[start], len(cuts))
    squared = np.stack([a[runs], b[runs]], axis=1) * reach[runs, None]
    on_axis = square_error[runs] <= free_error[runs] + SLANT_PROOF
    return Walls(cuts[start[runs]], np.where(on_axis[:, None], squared, free[runs]))


def _cheapest_runs(cost: np.ndarray, count: int) -> np.ndarray:
    """The indices of the runs that cover all `count` stretches at the least total cost."""
    total, choice = np.zeros(count + 1), [0]
    for end in range(1, count + 1):
        first = end * (end - 1) // 2
        options = total[:end] + cost[first : first + end]
        choice.append(int(options.argmin()))
        total[end] = options[choice[-1]]
    runs, end = [], count
    while end:
        runs.append(end * (end - 1) // 2 + choice[end])
        end = choice[end]
    return np.array(runs[::-1])


def _combine(drop_by_ceiling: np.ndarray, drop: np.ndarray, ratio: float) -> np.ndarray:
    """Both boundaries as one. A ceiling that shows some other room is ignored."""
    if np.abs(np.log(drop_by_ceiling / drop)).mean() > MAX_CEILING_MISMATCH:
        return drop
    share = min(ratio**2 / (1 + ratio**2), 0.5)
    return drop + share * (drop_by_ceiling - drop)


def _surest_cut(angle: np.ndarray, step: np.ndarray, corner: np.ndarray) -> int:
    """Where to open the horizon so that no wall runs across its two ends: at a jump, or else at the sharpest bend."""
    reach = len(angle) // 64 + 1
    slope = np.abs(step)
    jump = slope - 2 * np.maximum(np.roll(slope, reach), np.roll(slope, -reach))
    bend = np.abs(np.roll(angle, reach) + np.roll(angle, -reach) - 2 * angle)
    return int(np.argmax(jump if jump.max() > STEEP / 4 else bend * (1 + 4 * corner)))


def _possible_cuts(angle: np.ndarray, step: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """The columns at which the boundary bends, is steepest, or has a corner peak."""
    # More columns would only slow the search on a jagged boundary; steps and peaks below still use them all.
    columns = np.arange(0, len(angle), max(len(angle) // 512, 1))
    curve, tolerance = shapely.linestrings(columns, angle[columns]), 1e-3
    while shapely.get_num_points(curve := curve.simplify(tolerance, preserve_topology=False)) > MAX_CUTS:
        tolerance *= 2
    bends = shapely.get_coordinates(curve)
    window = max(len(angle) // 100, 3)
    steps, corners = peaks(np.abs(step), window)[: MAX_CUTS // 4], peaks(corner, window)[: MAX_CUTS // 4]
    found = [bends[:-1, 0].astype(int), steps[np.abs(step[steps]) > STEEP], corners[corner[corners] > 0.1]]
    return np.unique(np.concatenate(found))


def _outline(walls: Walls, longitude: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """Join each wall to the one before it: at a corner, or else by an occlusion edge along the ray between them."""
    half_column = np.pi / len(longitude)
    cut = longitude[walls.starts] - half_column
    span = np.diff(cut, append=cut[0] + 2 * np.pi)
    rays = sphere.heading(cut)
    # A wall seen edge-on may run far past anything that was observed.
    least, most = np.minimum.reduceat(nearness, walls.starts) / 1.2, np.maximum.reduceat(nearness, walls.starts) * 1.2
    begins = (walls.lines * rays).sum(axis=1).clip(least, most)
    ended = np.roll((walls.lines * np.roll(rays, -1, axis=0)).sum(axis=1).clip(least, most), 1)

    corners = meeting_points(walls.lines, np.ones(len(cut)))
    shift = sphere.wrap_angle(sphere.longitude_of(corners) - cut)
    meet = (np.abs(shift) < CORNER_REACH + half_column) & (shift < span / 2) & (-shift < np.roll(span, 1) / 2)
    meet &= np.hypot(*corners.T) < 1.2 / np.minimum(begins, ended)
    points = np.where(meet[:, None, None], corners[:, None], rays[:, None] / np.stack([ended, begins], 1)[..., None])
    ring = shapely.linearrings(np.tile(points.reshape(-1, 2), (1 + (len(cut) == 1), 1)))
    return shapely.get_coordinates(ring.simplify(0.005 / np.median(nearness)))[:-1]


def _fidelity(floor: np.ndarray, longitude: np.ndarray, nearness: np.ndarray) -> float:
    """The IoU of a floor and the boundary, summed over some of the columns' sectors."""
    some = slice(None, None, len(longitude) // 256 + 1)
    areas = np.stack([wall_distances([floor], longitude[some]), 1 / nearness[some]]) ** 2
    return float(areas.min(axis=0).sum() / areas.max(axis=0).sum())


def _rough_outline(longitude: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """The boundary at a few columns. Corners in order around the camera cannot cross."""
    some = slice(None, None, len(longitude) // 64 + 1)
    room = shapely.Polygon(sphere.heading(longitude[some]) / nearness[some, None])
    return shapely.get_coordinates(room.simplify(0.02 * np.sqrt(room.area)))[:-1]
