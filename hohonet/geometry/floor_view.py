"""Perspective views straight down or up from a panorama; with a pose, PSMNet's CP² layer.

Either way a view is laid out like the floor plan: x to the right, forward up. Lengths are in units of the distance from
the camera to the plane (camera heights, for the floor), and poses are tensors (B, 3) of x, y and angle, as in `Pose`.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

_SUPERSAMPLING = 4
_SUBPIXEL_BITS = 4


def undo_pose(pose: Tensor, points: Tensor) -> Tensor:
    """Take points (B, N, 2) into the own frame of each camera, whose `pose` is (B, 3)."""
    return rotate(points - pose[:, None, :2], -pose[:, 2])


def rotate(points: Tensor, angle: Tensor) -> Tensor:
    """Turn points (B, N, 2) anticlockwise by (B,) radians. No matrix product, which autocast would round."""
    (x, y), cos, sin = points.unbind(-1), angle.cos()[:, None], angle.sin()[:, None]
    return torch.stack([cos * x - sin * y, sin * x + cos * y], dim=-1)


@dataclass(frozen=True)
class FloorView:
    """A square view of `size` pixels, centred on the camera, whose edges are `field_of_view` degrees apart."""

    size: int
    field_of_view: float = 160.0

    @property
    def reach(self) -> float:
        """The distance on the plane from the view's centre to the middle of an edge."""
        return math.tan(math.radians(self.field_of_view) / 2)

    @property
    def pixels_per_unit(self) -> float:
        return self.size / 2 / self.reach

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) the column and row of points (..., 2) on the plane."""
        return points * (self.pixels_per_unit, -self.pixels_per_unit) + (self.size - 1) / 2

    def to_plane(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) the points on the plane of pixels (..., 2), given as column and row."""
        return (pixels - (self.size - 1) / 2) / (self.pixels_per_unit, -self.pixels_per_unit)

    def points(self, device: torch.device | None = None) -> Tensor:
        """(size², 2) where each pixel's centre lies on the plane, row by row."""
        along = (torch.arange(self.size, device=device) - (self.size - 1) / 2) / self.pixels_per_unit
        return torch.stack(torch.meshgrid(along, -along, indexing="xy"), dim=-1).flatten(0, 1)

    def project(self, panoramas: Tensor, pose: Tensor | None = None, *, up: bool = False) -> Tensor:
        """Project panoramas or their features, (B, C, H, W), to this view: (B, C, size, size) float32.

        It shows the floor, or with `up` the ceiling. With `pose` (B, 3), where each panorama was taken, the view is
        centred on the origin of that frame instead of the camera.
        """
        points = self.points(panoramas.device)[None]
        x, y = (points if pose is None else undo_pose(pose.float(), points)).unbind(-1)
        # The source gets one wrapped column on each side, so longitudes shrink a little on its grid.
        width = panoramas.shape[-1]
        across = torch.atan2(x, y) * (width / (width + 2) / torch.pi)
        down = (1 - torch.atan(torch.hypot(x, y)) * (2 / torch.pi)) * (-1 if up else 1)
        grid = torch.stack([across, down], dim=-1).view(-1, self.size, self.size, 2).expand(len(panoramas), -1, -1, -1)
        wrapped = torch.cat([panoramas[..., -1:], panoramas, panoramas[..., :1]], dim=-1).float()
        return grid_sample(wrapped, grid, padding_mode="border", align_corners=False)

    def mask(self, ring: np.ndarray) -> np.ndarray:
        """(size, size) float32, the share of each pixel that lies inside an outline (N, 2) on the plane."""
        fine = FloorView(self.size * _SUPERSAMPLING, self.field_of_view)
        canvas = np.zeros((fine.size, fine.size), np.uint8)
        cv2.fillPoly(
            canvas, [np.round(fine.to_pixels(ring) * 2**_SUBPIXEL_BITS).astype(np.int32)], 255, shift=_SUBPIXEL_BITS
        )
        return cv2.resize(canvas, (self.size, self.size), interpolation=cv2.INTER_AREA) / np.float32(255)
