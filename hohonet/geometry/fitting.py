"""From a network's per-column signals to a room, with no assumption that it is aligned or square."""

import numpy as np
import shapely

from hohonet.geometry import sphere
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, MAX_CORNERS, Layout
from hohonet.geometry.signals import boundary_slopes, corner_probability, peaks
from hohonet.geometry.snapping import meeting_points
from hohonet.geometry.visibility import wall_distances
from hohonet.geometry.walls import Walls, find_walls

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


def trace_layout(boundary: np.ndarray) -> Layout:
    """The floor boundary as it stands, one corner per column up to the most that a layout may have."""
    rise, drop = boundary_slopes(boundary)
    floor = sphere.heading(sphere.longitudes(len(drop))) * (ASSUMED_CAMERA_HEIGHT / drop)[:, None]
    every = 1 + (len(floor) - 1) // MAX_CORNERS
    return Layout(floor[::every], ASSUMED_CAMERA_HEIGHT * (1 + float(np.median(rise / drop))))


def fit_layout(boundary: np.ndarray, corner: np.ndarray | None = None) -> Layout:
    """The visible room, with straight walls, from (2, W) radians and (W,) corner probability; the camera is at 1.6 m.

    Walls nearly on the room's own axes are put on them; slanted walls and occlusion edges stay. The polygon is valid.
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
