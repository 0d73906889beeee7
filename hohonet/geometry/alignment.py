"""A room's axes, from the three perpendicular vanishing points that its lines run to. See docs/alignment.md."""

import cv2
import numpy as np

from hohonet.errors import HohonetError
from hohonet.geometry.lines import Lines, find_lines, unit
from hohonet.geometry.pixels import check_rgb
from hohonet.geometry.rotation import orientation

PROPOSING_LINES = 48
VOTING_LINES = 256
FIRST_AXES = 12
FINALISTS = 4
SEARCH_TOLERANCE = float(np.radians(4))
TOLERANCE = float(np.radians(2.5))
WIDE, NARROW = [2 * TOLERANCE, 1.6 * TOLERANCE, 1.2 * TOLERANCE, TOLERANCE], [TOLERANCE] * 4
NUDGES = np.radians([-4, -2, 0, 2, 4])
# Of N lines in noise or scribbles, the best rotation found explains a share under CHANCE + LUCK / √N.
CHANCE, LUCK = 0.1, 2.2
MIN_RESTRAINT = 0.4
# A camera's tilt sensor is usually within the first of the truth, and never past the second.
TAG_ERROR, WORST_TAG_ERROR = np.radians([5, 15])
UP = np.array([0.0, 0.0, 1.0])


class TooFewLines(HohonetError):
    """The picture does not show which way its room faces."""


def estimate_alignment(image: np.ndarray, tagged_up: np.ndarray | None = None) -> np.ndarray:
    """(3, 3): rows are the room's x, y and up axes in the frame of an (H, 2H, 3) uint8 RGB panorama.

    `rotate_panorama(image, axes)` aligns it. Up is the axis nearest the picture's own, so the tilt must be under 45°,
    unless `tagged_up`, (3,) from the camera's sensor, points along another. Editors level a picture and leave its tags,
    so the tag only chooses among the axes that the lines give. Of the four turns that face a wall, the smallest is
    chosen.
    """
    lines = find_lines(check_rgb(image))
    axes = _estimate(lines)
    if tagged_up is None or (tagged := _name_axes(axes, tagged_up))[2] @ axes[2] > 0.5:
        return axes
    tag_miss, own_miss = np.arccos(np.clip([tagged[2] @ tagged_up, axes[2, 2]], -1, 1))
    if tag_miss > min(own_miss + TAG_ERROR, WORST_TAG_ERROR):
        return axes
    # Lines are weighed by their distance from the poles, which have now moved.
    return _name_axes(_refine(np.eye(3), lines.turned(tagged), NARROW) @ tagged, tagged_up)


def _estimate(lines: Lines) -> np.ndarray:
    if len(proposals := _propose(lines.longest(VOTING_LINES))):
        rough = _best([_refine(axes, lines, WIDE) for axes in proposals], lines)
        # Furniture a few degrees off the walls pulls a wide tolerance to a compromise, so look on both sides of it.
        nudged = [orientation(yaw) @ _name_axes(rough) for yaw in NUDGES]
        axes = _best([_refine(axes, lines, NARROW) for axes in nudged], lines)
        if _is_convincing(axes, lines):
            return _name_axes(axes)
    raise TooFewLines("the picture has too few straight lines along a room's axes to be aligned")


def _agreement(misses: np.ndarray, tolerance: float) -> np.ndarray:
    """Tukey's weight: 1 for a line that points straight at its vanishing point, 0 from `tolerance` on."""
    return np.maximum(1 - (misses / tolerance) ** 2, 0) ** 2


def _support(axes: np.ndarray, lines: Lines, tolerance: float) -> np.ndarray:
    """(...,) the length of line that runs along any of the axes (..., A, 3)."""
    misses = lines.misses(axes.reshape(-1, 3).astype(np.float32)).reshape(*axes.shape[:-1], -1)
    return _agreement(abs(misses).min(axis=-2), tolerance) @ lines.length


def _propose(lines: Lines) -> np.ndarray:
    """(K, 3, 3) rough axes. Two long lines meet at a first vanishing point, and a third then fixes the other two."""
    normals = lines.normal[:PROPOSING_LINES]
    one, other = np.triu_indices(len(normals), 1)
    crossings = np.cross(normals[one], normals[other])
    # Two pieces of one edge cross nowhere, and every line would vote for their vector of zeros.
    crossings = unit(crossings[np.linalg.norm(crossings, axis=1) > 1e-6])
    if not len(crossings):
        return np.empty((0, 3, 3))
    votes = _support(crossings[:, None], lines, SEARCH_TOLERANCE)
    peaks = []
    for _ in range(FIRST_AXES):
        peaks.append(crossings[votes.argmax()])
        votes[abs(crossings @ peaks[-1]) > np.cos(2 * SEARCH_TOLERANCE)] = -1
    first, second = np.broadcast_arrays(np.array(peaks)[:, None], unit(np.cross(np.array(peaks)[:, None], normals)))
    frames = np.stack([first, second, np.cross(first, second)], axis=-2)
    # A line in the plane of the other two axes fixes neither, and leaves a frame of zeros.
    votes = _support(frames, lines, SEARCH_TOLERANCE) * (np.linalg.det(frames) > 0.99)
    best_of_each, most = frames[np.arange(FIRST_AXES), votes.argmax(axis=1)], votes.max(axis=1)
    return best_of_each[np.argsort(-most)[: min(FINALISTS, np.count_nonzero(most))]]


def _linearise(axes: np.ndarray, lines: Lines, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each line's miss of its nearest axis, the change of that miss as the axes turn, and its robust weight."""
    misses = lines.misses(axes)
    nearest, every = abs(misses).argmin(axis=0), np.arange(len(lines.length))
    miss = misses[nearest, every]
    slope = np.cross(axes[nearest], lines.normal) * lines.leverage(axes)[nearest, every, None]
    return miss, slope, _agreement(miss, tolerance)


def _worth(axes: np.ndarray, lines: Lines) -> np.ndarray:
    """(N,) length, discounted towards the poles: rugs, patches of sun and fans look long only because they are near."""
    return lines.length * (1 - (lines.middle @ axes[abs(axes[:, 2]).argmax()]) ** 2)


def _best(candidates: list[np.ndarray], lines: Lines) -> np.ndarray:
    return max(candidates, key=lambda axes: _linearise(axes, lines, TOLERANCE)[2] @ _worth(axes, lines))


def _refine(axes: np.ndarray, lines: Lines, tolerances: list[float]) -> np.ndarray:
    """Robust Gauss-Newton steps. A long line's direction is known much better than a short one's."""
    axes = axes.astype(np.float64)
    for tolerance in tolerances:
        miss, slope, weight = _linearise(axes, lines, tolerance)
        weighted = slope.T * weight * _worth(axes, lines) * np.sqrt(lines.length)
        turn = np.linalg.solve(weighted @ slope + 1e-6 * np.eye(3), -weighted @ miss)
        axes = axes @ cv2.Rodrigues(turn)[0].T
    return axes


def _is_convincing(axes: np.ndarray, lines: Lines) -> bool:
    """Enough of the lines follow the axes, and they resist a turn about every direction."""
    _, slope, weight = _linearise(axes, lines, TOLERANCE)
    agreeing, direction = weight * lines.length, slope / np.maximum(np.linalg.norm(slope, axis=1, keepdims=True), 1)
    restraint = np.linalg.eigvalsh(direction.T * agreeing @ direction)[0]
    by_chance = CHANCE + LUCK / np.sqrt(len(agreeing))
    return bool(agreeing.sum() > by_chance * lines.length.sum() and restraint > MIN_RESTRAINT)


def _name_axes(axes: np.ndarray, near_up: np.ndarray = UP) -> np.ndarray:
    both_ways = np.concatenate([axes, -axes])
    up = unit(both_ways[(both_ways @ near_up).argmax()])
    level = both_ways[abs(both_ways @ up) < 0.5]
    right = unit(np.cross(level[level[:, 1].argmax()], up))
    return np.stack([right, np.cross(up, right), up])
