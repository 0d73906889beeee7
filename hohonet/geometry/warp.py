"""Batched resampling of panoramas under a linear map of space: any mix of roll, flip, stretch and tilt."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hohonet.geometry import sphere


class Warp:
    """Shows each scene after its points p have moved to `matrix @ p`. `inverse` is (B, 3, 3), that matrix's inverse.

    `upright` promises that no matrix tilts the vertical; longitudes are then worked out per column, not per pixel.
    """

    def __init__(self, inverse: Tensor, height: int, *, upright: bool = False) -> None:
        width = 2 * height
        longitude = torch.from_numpy(sphere.longitudes(width)).to(inverse)
        self._latitude = torch.from_numpy(sphere.latitudes(height)).to(inverse)[:, None]
        # Each output ray is (sin, cos, tan) of its angles; `x, y, z` is where it points in the source.
        right, forward, up = inverse[..., None, None].unbind(2)
        level, rise = right * longitude.sin() + forward * longitude.cos(), up * self._latitude.tan()
        x, y, self._z = (*level[:, :2].unbind(1), rise[:, 2]) if upright else (level + rise).unbind(1)
        self._reach = torch.hypot(x, y)
        # The source gets one wrapped column on each side, so longitudes shrink a little on its grid.
        across = torch.atan2(x, y) * (width / (width + 2) / torch.pi)
        down = torch.atan(self._z / self._reach).mul_(-2 / torch.pi)
        self._grid = torch.stack(torch.broadcast_tensors(across, down), dim=-1)

    def image(self, values: Tensor, mode: str = "bilinear") -> Tensor:
        """(B, C, H, W) floats."""
        wrapped = torch.cat([values[..., -1:], values, values[..., :1]], dim=-1)
        return grid_sample(wrapped, self._grid, mode, padding_mode="border", align_corners=False)

    def labels(self, values: Tensor) -> Tensor:
        """(B, H, W) integers."""
        return self.image(values[:, None].float(), "nearest")[:, 0].to(values.dtype)

    def depth(self, values: Tensor) -> Tensor:
        """(B, 1, H, W) ray distances, which a stretch also lengthens."""
        shrink = torch.hypot(self._reach, self._z) * self._latitude.cos()
        return self.image(values, "nearest") / shrink[:, None]
