"""Recognising pictures that only have a panorama's shape.

A network gives a plausible room for anything. So fisheyes, stereo pairs and flat photographs are refused before it sees
them, and black that pads a part of the sphere is marked. docs/predicting.md says how often each test is right.
"""

import cv2
import numpy as np

from hohonet.data.images import resize_image
from hohonet.errors import HohonetError

# JPEG leaves ripples of about this much beside an edge. Padding as a whole is far darker than any dark room.
RIPPLE, BLACK, JPEG_BLOCK = 16, 2, 8
# As shares of the height: where the scalloped edge of Stanford2D3D's black poles lies, and how deep its scallops are.
SCANNERS_EDGE, SCALLOPS = (0.12, 0.17), 0.007
STRAIGHT_SHARE = 0.7

# Pictures are judged at the second height. One lower than the first shows too little to be judged.
SMALLEST, GLANCE_HEIGHT = 64, 128
# How alike two eyes are at least. The halves of a room reach about 0.35, and stereo pairs start near 0.85.
LIKENESS = 0.6
# Pairs of the share of rows that fail to meet across the seam, and how far from a point the poles are. A picture past
# both of a pair is flat. A padded band has no poles and a tiny picture is mostly noise, so theirs must be plain.
FLAT, PLAINLY_FLAT = ((0.45, 0.25), (0.35, 0.5)), ((0.8, 0.25),)
# A door's edge may lie on a panorama's seam, but it does not reach the poles. This share of rows there must fail.
UNMET_NEAR_POLES = 0.35
DISC_SIZES = (1, 0.85, 0.7)  # as shares of the picture's height


def refuse_lookalike(image: np.ndarray, seen: np.ndarray | None, name: object) -> None:
    """Raise `HohonetError` if an (H, 2H, 3) uint8 picture looks like fisheyes, a stereo pair or a flat photograph.

    `seen`, of any size, marks what is neither padding nor transparent.
    """
    if len(image) < SMALLEST:
        return
    height = min(len(image), GLANCE_HEIGHT)
    glance = resize_image(image, height).astype(np.float32)
    inside = np.ones(glance.shape[:2], bool) if seen is None else resize_image(255 * seen, height) == 255
    small = resize_image(glance, SMALLEST)
    grey = cv2.GaussianBlur(small.mean(axis=2), (0, 0), 1)
    if any(_has_discs(small, 2, size) for size in DISC_SIZES):
        kind, cure = "two fisheye pictures", "Stitch them with the camera's own software"
    elif any(_has_discs(small, 1, size) for size in DISC_SIZES):
        kind, cure = "a fisheye picture", "Use a 360° camera"
    elif _likeness(*np.hsplit(grey, 2)) > LIKENESS:
        kind, cure = "a side-by-side stereo pair", "Export one eye as a 360° panorama"
    elif _likeness(*np.vsplit(grey, 2)) > LIKENESS:
        kind, cure = "an over-under stereo pair", "Export one eye as a 360° panorama"
    elif _is_flat(glance, inside):
        kind, cure = "a flat photograph, whose left and right edges do not meet", "Use a 360° camera"
    else:
        return
    raise HohonetError(
        f"{name} is not an equirectangular panorama: it looks like {kind}. {cure}; "
        "or, if it is one after all, give its field of view, such as 360x180"
    )


def find_padding(image: np.ndarray) -> np.ndarray:
    """(H, 2H) bool, the black that reaches in from a pole or fills whole columns of an (H, 2H, 3) uint8 picture."""
    padding = np.zeros(image.shape[:2], bool)
    if image[0].min() > RIPPLE and image[-1].min() > RIPPLE:
        return padding
    light = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
    level = light.mean(axis=0)
    black = (light.max(axis=0) <= 2 * RIPPLE) & (level <= 2 * BLACK)
    # Ripples lift the columns that share a JPEG block with the edge.
    beside = np.any([np.roll(black, shift) for shift in range(-JPEG_BLOCK, JPEG_BLOCK + 1)], axis=0)
    if (empty := beside & (level <= RIPPLE)).all():
        return padding
    ends = light[:, ~empty], light[::-1, ~empty]
    runs = [(end > RIPPLE).argmax(axis=0) for end in ends]
    if _is_scanners(runs[0] / len(image), runs[1] / len(image)):
        return padding
    top, bottom = map(_padded_rows, ends, runs)
    row = np.arange(len(image))[:, None]
    padding[:, ~empty] = (row < top) | (row >= len(image) - bottom)
    padding[:, empty] = True
    return padding


def _is_scanners(top: np.ndarray, bottom: np.ndarray) -> bool:
    """Stanford2D3D's benchmarks score depth at its black poles, and their models expect the black, so it is left."""
    shallow, deep = np.percentile(top, [10, 90])
    mirrored = np.median(abs(top - bottom)) < SCALLOPS / 4
    return bool(SCANNERS_EDGE[0] < shallow < deep - SCALLOPS and deep < SCANNERS_EDGE[1] and mirrored)


def _padded_rows(light: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(W,) how many rows of padding each column begins with, given how many dark `rows` it begins with."""
    height, width = light.shape
    margin = max(height // 64, 2)
    edge = int(np.median(rows))
    if np.mean(rows == 0) > 0.01 or np.median(light[np.arange(height)[:, None] < rows]) > BLACK:
        return 0 * rows
    # A dark ceiling fades into the room, and padding ends at once.
    if np.median(light[np.minimum(rows + margin, height - 1), np.arange(width)]) < 1.5 * RIPPLE:
        return 0 * rows
    if np.mean(abs(rows - edge) <= margin // 2) < STRAIGHT_SHARE:
        return rows
    # Ripples end a run early and black furniture prolongs it, so a straight edge is put at the steepest step.
    first = max(edge - margin, 0)
    return np.full(width, first + 1 + np.diff(light[first : edge + margin + 1].mean(axis=1)).argmax())


def _difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a - b).mean(axis=-1)


def _has_discs(image: np.ndarray, count: int, size: float) -> bool:
    """Whether one plain colour surrounds this many discs. A panorama's black poles fill whole rows, and so do not."""
    height, width = image.shape[:2]
    down, along = np.mgrid[:height, :width] + 0.5
    across = along % (width / count) - width / count / 2
    radius = np.hypot(across, down - height / 2) / (size * height / 2)
    # Only in these rows does a rim slant, so that a row holds both ground and picture.
    slanting = abs(abs(2 * down / height - 1) / size - 0.72) < 0.13
    outside, inside = slanting & (radius > 1.12), slanting & (radius < 0.86)
    away = _difference(image, np.median(image[outside], axis=0))
    halves = (down < height / 2, down > height / 2)
    return all(
        np.percentile(away[outside & half], 90) < min(0.3 * np.median(away[inside & half]) - 1, 12) for half in halves
    )


def _likeness(a: np.ndarray, b: np.ndarray) -> float:
    """How well the edges of two grey pictures match, up to 1, at the best of a few shifts sideways."""
    matches = []
    for axis in (0, 1):
        slopes = (np.diff(grey, axis=axis) for grey in (a, b))
        # What runs along a whole row is alike in any panorama. The root keeps one bright window from deciding.
        centred = (slope - slope.mean(axis=1, keepdims=True) for slope in slopes)
        one, other = (np.sign(slope) * np.sqrt(abs(slope)) for slope in centred)
        best = max((one * np.roll(other, shift, axis=1)).sum() for shift in range(-3, 4))
        matches.append(best / (np.linalg.norm(one) * np.linalg.norm(other) + 1))
    return float(min(matches))


def _is_flat(image: np.ndarray, inside: np.ndarray) -> bool:
    """A panorama's ends meet, and its top and bottom rows are each one point. Real ones may fail either, not both."""
    columns = inside.any(axis=0)
    rows = inside[:, columns].all(axis=1)
    part = image[rows][:, columns]
    if min(part.shape[:2]) < SMALLEST // 2:
        return False
    if not columns.all():
        return bool(rows.all()) and _lacks_poles(part, 0.5)
    steps = _difference(part, np.roll(part, 1, axis=1))
    # The seam is also an edge of a JPEG's blocks, and in a small, poor one all such edges show.
    between, within = (steps[:, first::JPEG_BLOCK].clip(max=RIPPLE).mean() for first in (JPEG_BLOCK, JPEG_BLOCK // 2))
    blockiness = max(between - within, 0)
    unmet, sixth = steps[:, 0] > steps[:, 1] + steps[:, -1] + 3 + 3 * blockiness, len(part) // 6
    if np.mean([unmet[:sixth], unmet[-sixth:]]) <= UNMET_NEAR_POLES:
        return False
    limits = FLAT if len(part) == GLANCE_HEIGHT else PLAINLY_FLAT
    return any(unmet.mean() > seam and _lacks_poles(part, poles) for seam, poles in limits)


def _lacks_poles(image: np.ndarray, share: float) -> bool:
    """Whether both outer rows vary by this `share` of what rows further in do, and one of them has detail."""
    height = len(image)
    spread = np.abs(image - np.median(image, axis=1, keepdims=True)).mean(axis=(1, 2))
    detail = _difference(image[:, 2:], image[:, :-2]).mean(axis=1)
    varied = spread[[0, -1]] > share * (spread[[height // 16, -1 - height // 16]] + 1)
    return bool(varied.all() and detail[[0, -1]].max() > 0.35 * detail[height // 4 : -height // 4].mean())
