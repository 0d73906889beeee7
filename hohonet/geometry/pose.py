"""Where an upright camera stands on a floor plan."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pose:
    """A camera's place in another frame: its position in metres, and its turn in radians, anticlockwise from above.

    >>> camera = Pose(x=2, y=0, angle=math.pi / 2)
    >>> camera.apply(np.array([0, 1])).round(2)  # a point one metre in front of it
    array([1., 0.])
    """

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Take points (..., 2) from the camera's frame to the frame that it stands in."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.asarray(points) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)

    def inverse(self) -> "Pose":
        """The outer frame's pose in this camera's frame, which undoes `apply`."""
        x, y = Pose(angle=-self.angle).apply(np.array([-self.x, -self.y]))
        return Pose(float(x), float(y), -self.angle)

    def __matmul__(self, other: "Pose") -> "Pose":
        """Chain two poses: take `other` from this camera's frame to the frame that this camera stands in."""
        x, y = self.apply(np.array([other.x, other.y]))
        return Pose(float(x), float(y), math.remainder(self.angle + other.angle, math.tau))

    def relative_to(self, anchor: "Pose") -> "Pose":
        """This camera in the frame of `anchor`; both stand in one frame."""
        return anchor.inverse() @ self
