"""Finding a room's three axes in its panorama, and the turn that stands the picture upright.

Straight lines are detected, crossings of the longest propose axes, and the best are refined against all the lines.
To align is to turn a picture upright and square to its walls; to level is only to turn it upright.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from hohonet.errors import HohonetError
from hohonet.geometry.rotation import Pinhole, orientation
from hohonet.geometry.sphere import check_rgb, rays_to_pixels

# The detector finds little in pictures lower than the first height, and only takes longer past the second.
WORKING_HEIGHTS = (256, 512)
FIELD_OF_VIEW = np.radians(94)
CUBE_FACES = ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))
# Weights of red, green and blue, an offset, and the scale to search at. Brightness finds most lines; red against blue
# finds those that it misses, such as wood on a carpet, and cameras store it less sharply.
CHANNELS = (((0.3, 0.59, 0.11), 0, 0.8), ((1.0, 0.0, -1.0), 128, 0.5))
MIN_LENGTH = np.radians(3)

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

# By the picture's height, the degrees of tilt that are within the estimate's own error. See docs/alignment.md.
HEIGHTS, SMALLEST_TILTS = (128, 256, 512), (1.5, 0.75, 0.5)
HANGING, HALF_ROLL = np.cos(np.radians(135)), np.diag([-1.0, 1.0, -1.0])


class TooFewLines(HohonetError):
    """The picture does not show which way its room faces."""


def estimate_alignment(image: np.ndarray, tagged_up: np.ndarray | None = None) -> np.ndarray:
    """Find a room's axes in an (H, 2H, 3) uint8 RGB panorama: (3, 3), whose rows are its x, y and up in that frame.

    `rotate_panorama(image, axes)` then aligns the picture. Of the four turns that face a wall, the smallest is chosen.
    Up is the axis nearest the picture's own, so the tilt must be under 45°, unless `tagged_up`, (3,) from the camera's
    sensor, points along another. Editors level a picture and leave its tags, so the tag only chooses among the axes
    that the lines give. Raises `TooFewLines` if the picture does not show them.

    >>> from hohonet.geometry.sphere import pixel_rays
    >>> rays = pixel_rays(256) @ orientation(yaw=np.radians(20)).T  # a tiled cube, 20° to the right
    >>> tiles = np.floor(2.5 * rays / abs(rays).max(axis=2, keepdims=True)).sum(axis=2) % 2
    >>> x, y, _ = estimate_alignment(np.dstack([200 * tiles] * 3).astype(np.uint8))[1]
    >>> round(np.degrees(np.arctan2(x, y)))
    20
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


def estimate_levelling(image: np.ndarray, tagged_up: np.ndarray | None = None) -> np.ndarray | None:
    """(3, 3) the orientation that stands an RGB panorama upright. None if it is level or shows too few lines."""
    try:
        return levelling_for(estimate_alignment(image, tagged_up)[2], len(image))
    except TooFewLines:
        return None


def levelling_for(up: np.ndarray, height: int) -> np.ndarray | None:
    """(3, 3) the orientation whose z is the unit vector `up`, reached by the shortest turn.

    None if the tilt is too small to be measured in a picture `height` pixels high.
    """
    if up[2] < HANGING:
        # From upside down every turn is about as short. A roll keeps the picture facing where it did.
        rest = levelling_for(HALF_ROLL @ up, height)
        return HALF_ROLL if rest is None else rest @ HALF_ROLL
    hinge = np.cross(up, UP)
    tilt = np.arctan2(np.linalg.norm(hinge), up[2])
    if np.degrees(tilt) < np.interp(height, HEIGHTS, SMALLEST_TILTS):
        return None
    return cv2.Rodrigues(hinge * (tilt / np.sin(tilt)))[0]


@dataclass(frozen=True, eq=False)
class Lines:
    """Straight lines in a panorama, longest first. Each is an arc of a great circle.

    `normal` (N, 3) is of that circle, `middle` (N, 3) is the ray through the arc's middle, and `length` is in radians.
    """

    normal: np.ndarray
    middle: np.ndarray
    length: np.ndarray

    def longest(self, count: int) -> "Lines":
        return Lines(self.normal[:count], self.middle[:count], self.length[:count])

    def turned(self, axes: np.ndarray) -> "Lines":
        """The lines as a camera with this (3, 3) orientation sees them."""
        turn = axes.T.astype(np.float32)
        return Lines(self.normal @ turn, self.middle @ turn, self.length)

    def leverage(self, directions: np.ndarray) -> np.ndarray:
        """(..., N) how far each line must swing about its middle to move its circle one radian at (..., 3)."""
        return 1 / np.sqrt(np.maximum(1 - (directions @ self.middle.T) ** 2, 1e-4))

    def misses(self, directions: np.ndarray) -> np.ndarray:
        """(..., N) the sine of the angle by which each line fails to point at each of (..., 3) vanishing points."""
        return directions @ self.normal.T * self.leverage(directions)


def find_lines(image: np.ndarray) -> Lines:
    """Detect the straight lines of an (H, 2H, 3) uint8 panorama, on the faces of a cube, where they look straight."""
    height = int(np.clip(len(image), *WORKING_HEIGHTS))
    resampling = cv2.INTER_AREA if len(image) > height else cv2.INTER_CUBIC
    image = cv2.resize(image, (2 * height, height), interpolation=resampling)
    # Brightening lets one threshold serve dim pictures too.
    gain = np.clip(230 / (np.percentile(image[::8, ::8], 99) + 1), 1, 4)
    ends = [np.empty((0, 2, 3))]
    for mixture, offset, detail in CHANNELS:
        channel = cv2.transform(image, np.array([[*(gain * np.array(mixture)), offset]]))
        detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, scale=detail, quant=1.0)
        for face, columns, rows in _cube(height):
            view = cv2.remap(channel, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            if (segments := detector.detect(view)[0]) is not None:
                # The detector shrinks the view about its corner, and scales back about the first pixel's centre.
                pixels = segments.reshape(-1, 2, 2) + (1 / detail - 1) / 2
                right, down = np.moveaxis((pixels - face.centre) / face.focal, -1, 0)
                ends.append(np.stack([right, np.ones_like(right), -down], axis=-1) @ face.axes)
    start, end = unit(np.concatenate(ends)).transpose(1, 0, 2)
    length = np.arccos(np.clip((start * end).sum(axis=1), -1, 1))
    kept = np.argsort(-length)[: np.count_nonzero(length > MIN_LENGTH)]
    normal, middle = unit(np.cross(start, end)[kept]), unit((start + end)[kept])
    return Lines(*(values.astype(np.float32) for values in (normal, middle, length[kept])))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., 3) scaled to length 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@lru_cache(maxsize=2)
def _cube(height: int) -> list[tuple[Pinhole, np.ndarray, np.ndarray]]:
    faces = [Pinhole.square(height // 2, FIELD_OF_VIEW, orientation(*np.radians(angles))) for angles in CUBE_FACES]
    pixels = (rays_to_pixels(face.rays(), height) for face in faces)
    return [(face, column, row.clip(0, height - 1)) for face, (column, row) in zip(faces, pixels, strict=True)]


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
