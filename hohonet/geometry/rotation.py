"""Turning the camera, and perspective pictures of a panorama.

An orientation is a 3x3 matrix whose rows are the new camera's x, y and z axes in the old camera's frame.
"""

from dataclasses import dataclass
from math import cos, sin

import cv2
import numpy as np

from hohonet.geometry.sphere import pixel_rays, rays_to_pixels

# A panorama is turned in bands, since its rays would take many times the memory of its pixels.
PIXELS_PER_BAND = 2**17


def orientation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """(3, 3) the axes of a camera turned right by `yaw`, up by `pitch`, then clockwise by `roll`, in radians."""
    turned = np.array([[cos(yaw), -sin(yaw), 0], [sin(yaw), cos(yaw), 0], [0, 0, 1]])
    raised = np.array([[1, 0, 0], [0, cos(pitch), sin(pitch)], [0, -sin(pitch), cos(pitch)]])
    rolled = np.array([[cos(roll), 0, -sin(roll)], [0, 1, 0], [sin(roll), 0, cos(roll)]])
    return rolled @ raised @ turned


def sample_panorama(panorama: np.ndarray, rays: np.ndarray, *, nearest: bool = False) -> np.ndarray:
    """(h, w) or (h, w, C), what an (H, 2H) or (H, 2H, C) panorama shows along rays (h, w, 3) of any length.

    Use `nearest` for depth and labels, whose values must not be blended.
    """
    height = len(panorama)
    column, row = rays_to_pixels(rays.astype(np.float32, copy=False), height)
    interpolation = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    # Clipping keeps the wrapping border from joining the two poles.
    return cv2.remap(panorama, column, row.clip(0, height - 1), interpolation, borderMode=cv2.BORDER_WRAP)


def rotate_panorama(panorama: np.ndarray, axes: np.ndarray, *, nearest: bool = False) -> np.ndarray:
    """Turn an (H, 2H) or (H, 2H, C) panorama into the one that a camera with orientation `axes`, (3, 3), would take.

    `axes.T` turns it back. Use `nearest` for depth and labels, whose values must not be blended.

    >>> columns = np.tile(np.arange(8, dtype=np.uint8), (4, 1))
    >>> rotate_panorama(columns, orientation(yaw=np.pi / 2), nearest=True)[0].tolist()  # a quarter turn to the right
    [2, 3, 4, 5, 6, 7, 0, 1]
    """
    panorama, height = np.ascontiguousarray(panorama), len(panorama)
    rows = PIXELS_PER_BAND // (2 * height)
    bands = (pixel_rays(height, slice(top, top + rows)) @ axes.astype(np.float32) for top in range(0, height, rows))
    return np.concatenate([sample_panorama(panorama, rays, nearest=nearest) for rays in bands])


@dataclass(frozen=True, eq=False)
class Pinhole:
    """A perspective camera, with `focal` and `centre` as (x, y) in pixels. It looks along row 1 of its `axes`."""

    width: int
    height: int
    focal: tuple[float, float]
    centre: tuple[float, float]
    axes: np.ndarray

    @classmethod
    def square(cls, size: int, field_of_view: float, axes: np.ndarray) -> "Pinhole":
        """A camera of `size` by `size` pixels whose opposite edges are `field_of_view` radians apart."""
        focal, centre = float(size / 2 / np.tan(field_of_view / 2)), (size - 1) / 2
        return cls(size, size, (focal, focal), (centre, centre), axes)

    def rays(self) -> np.ndarray:
        """(height, width, 3) float32, each pixel's ray at z-depth 1: its length turns z-depth into ray distance."""
        right = (np.arange(self.width) - self.centre[0]) / self.focal[0]
        up = (self.centre[1] - np.arange(self.height)) / self.focal[1]
        across = (right[:, None] * self.axes[0] + self.axes[1]).astype(np.float32)
        return across + (up[:, None, None] * self.axes[2]).astype(np.float32)

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The column, row and z-depth of points (..., 3). Pixels mean nothing where z-depth is not positive."""
        right, forward, up = np.moveaxis(points @ self.axes.T.astype(points.dtype), -1, 0)
        inverse = 1 / np.maximum(forward, 1e-6)
        return self.centre[0] + self.focal[0] * right * inverse, self.centre[1] - self.focal[1] * up * inverse, forward

    def view(self, panorama: np.ndarray, *, nearest: bool = False) -> np.ndarray:
        """(height, width) or (height, width, C), the picture that this camera takes from the panorama's centre."""
        return sample_panorama(panorama, self.rays(), nearest=nearest)
