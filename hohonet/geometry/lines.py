"""Straight lines of a panorama, as arcs of great circles."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from hohonet.geometry.projections import Pinhole
from hohonet.geometry.rotation import orientation
from hohonet.geometry.sphere import rays_to_pixels

# The detector finds little in pictures lower than the first height, and only takes longer past the second.
WORKING_HEIGHTS = (256, 512)
FIELD_OF_VIEW = np.radians(94)
CUBE_FACES = ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))
# Weights of red, green and blue, an offset, and the scale to search at. Brightness finds most lines; red against blue
# finds those that it misses, such as wood on a carpet, and cameras store it less sharply.
CHANNELS = (((0.3, 0.59, 0.11), 0, 0.8), ((1.0, 0.0, -1.0), 128, 0.5))
MIN_LENGTH = np.radians(3)


@dataclass(frozen=True, eq=False)
class Lines:
    """Longest first. `normal` (N, 3) is of each line's great circle, `middle` (N, 3) its ray, `length` in radians."""

    normal: np.ndarray
    middle: np.ndarray
    length: np.ndarray

    def longest(self, count: int) -> "Lines":
        return Lines(self.normal[:count], self.middle[:count], self.length[:count])

    def turned(self, axes: np.ndarray) -> "Lines":
        """As a camera with this orientation sees them."""
        turn = axes.T.astype(np.float32)
        return Lines(self.normal @ turn, self.middle @ turn, self.length)

    def leverage(self, directions: np.ndarray) -> np.ndarray:
        """(..., N) how far each line must swing about its middle to move its circle one radian at (..., 3)."""
        return 1 / np.sqrt(np.maximum(1 - (directions @ self.middle.T) ** 2, 1e-4))

    def misses(self, directions: np.ndarray) -> np.ndarray:
        """(..., N) the sine of the angle by which each line fails to point at each of (..., 3) vanishing points."""
        return directions @ self.normal.T * self.leverage(directions)


def find_lines(image: np.ndarray) -> Lines:
    """Lines are straight in perspective, so they are detected on the faces of a cube around an RGB panorama."""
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
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@lru_cache(maxsize=2)
def _cube(height: int) -> list[tuple[Pinhole, np.ndarray, np.ndarray]]:
    faces = [Pinhole.square(height // 2, FIELD_OF_VIEW, orientation(*np.radians(angles))) for angles in CUBE_FACES]
    pixels = (rays_to_pixels(face.rays(), height) for face in faces)
    return [(face, column, row.clip(0, height - 1)) for face, (column, row) in zip(faces, pixels, strict=True)]
