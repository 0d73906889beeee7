"""Perspective views of the sphere."""

from dataclasses import dataclass

import numpy as np

from hohonet.geometry.rotation import sample_panorama


@dataclass(frozen=True, eq=False)
class Pinhole:
    """A perspective camera. `axes` is its orientation: it looks along row 1. Rows count from the top."""

    width: int
    height: int
    focal: tuple[float, float]
    centre: tuple[float, float]
    axes: np.ndarray

    @classmethod
    def square(cls, size: int, field_of_view: float, axes: np.ndarray) -> "Pinhole":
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
        return sample_panorama(panorama, self.rays(), nearest=nearest)
