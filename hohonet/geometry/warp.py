"""Batched resampling of panoramas under a linear map of space: any mix of roll, flip, stretch and tilt."""

from functools import cached_property, partial

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hohonet.geometry import sphere


class Warp:
    """Resamples a batch of panoramas to show each scene after its points p have moved to `matrix @ p`.

    `inverse` is (B, 3, 3), each matrix's inverse, and `height` the panoramas'. `upright` promises that no matrix tilts
    the vertical; longitudes are then worked out per column, not per pixel. `columns` and `rows`, (B, H, W) each, are
    the source's pixel for every output pixel.
    """

    def __init__(self, inverse: Tensor, height: int, *, upright: bool = False) -> None:
        self._inverse, self._height, self._upright = inverse, height, upright
        self._latitude = torch.from_numpy(sphere.latitudes(height)).to(inverse)[:, None]
        if upright and inverse.is_cpu:
            columns, self.rows = map(torch.from_numpy, _upright_pixels(inverse.numpy(), height))
        else:
            x, y, z, reach = self._rays
            self.rows = torch.atan2(z, reach).mul_(-height / torch.pi).add_((height - 1) / 2).clamp_(0, height - 1)
            columns = torch.atan2(x, y).mul_(height / torch.pi).add_(height - 0.5)
        self.columns = columns.expand_as(self.rows)

    def image(self, values: Tensor, nearest: bool = False) -> Tensor:
        """Warp (B, C, H, W) floats or uint8."""
        return (sample_with_opencv if values.is_cpu else sample_with_torch)(values, self.columns, self.rows, nearest)

    def pixels(self, values: Tensor) -> Tensor:
        """Warp (B, H, W, C), as pictures are stored."""
        return self.image(values.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def labels(self, values: Tensor) -> Tensor:
        """Warp (B, H, W) uint8 classes, without blending them."""
        return self.image(values[:, None], nearest=True)[:, 0]

    def depth(self, values: Tensor) -> Tensor:
        """Warp (B, 1, H, W) ray distances, and lengthen them as the stretch does."""
        _, _, z, reach = self._rays
        shrink = _length(reach, z).mul_(self._latitude.cos())
        return self.image(values, nearest=True).div_(shrink[:, None])

    @cached_property
    def _rays(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Where each output ray, (sin, cos, tan) of its angles, points in the source: x, y, z and its level part."""
        longitude = torch.from_numpy(sphere.longitudes(2 * self._height)).to(self._inverse)
        right, forward, up = self._inverse[..., None, None].unbind(2)
        level, rise = right * longitude.sin() + forward * longitude.cos(), up * self._latitude.tan()
        x, y, z = (*level[:, :2].unbind(1), rise[:, 2]) if self._upright else (level + rise).unbind(1)
        return x, y, z, _length(x, y)


def _upright_pixels(inverse: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns (B, 1, W) and rows (B, H, W). Rows repeat after half a turn and mirror about the horizon.

    NumPy is used because torch's threads, once woken, spin on the cores that OpenCV is about to need.
    """
    plan = sphere.heading(sphere.longitudes(2 * height)) @ inverse[:, :2, :2].transpose(0, 2, 1)
    columns = sphere.longitude_to_column(sphere.longitude_of(plan), 2 * height).astype(np.float32)
    steepening = (inverse[:, 2, 2, None] / np.hypot(plan[:, :height, 0], plan[:, :height, 1])).astype(np.float32)
    half, middle = (height + 1) // 2, (height - 1) / 2
    slopes = np.tan(sphere.latitudes(height)[:half, None]).astype(np.float32)
    rows = np.empty((len(inverse), height, 2, height), np.float32)
    for factors, result in zip(steepening, rows, strict=True):
        rise = np.arctan(slopes * factors) * (height / np.pi)
        rise = rise.clip(-middle, middle)[:, None]
        result[:half], result[::-1][:half] = middle - rise, middle + rise
    return columns[:, None], rows.reshape(len(inverse), height, 2 * height)


def sample_with_torch(values: Tensor, columns: Tensor, rows: Tensor, nearest: bool) -> Tensor:
    """Sample panoramas (B, C, H, W) at fractional `columns` and `rows`, (B, H, W) each, wrapping at the seam."""
    height, width = values.shape[2:]
    wrapped = torch.cat([values[..., -1:], values, values[..., :1]], dim=-1).float()
    grid = torch.stack([(2 * columns + 3) / (width + 2) - 1, (2 * rows + 1) / height - 1], dim=-1)
    mode = "nearest" if nearest else "bilinear"
    results = grid_sample(wrapped, grid, mode, padding_mode="border", align_corners=False)
    return results if values.is_floating_point() else results.round_().to(values.dtype)


def sample_with_opencv(values: Tensor, columns: Tensor, rows: Tensor, nearest: bool) -> Tensor:
    """Sample as `sample_with_torch` does. On a CPU it is several times quicker, and keeps the channels last."""
    sources = np.ascontiguousarray(values.permute(0, 2, 3, 1).numpy())
    results = np.empty_like(sources)
    interpolation = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    for source, column, row, result in zip(sources, columns.numpy(), rows.numpy(), results, strict=True):
        resample = partial(
            cv2.remap,
            map1=np.ascontiguousarray(column),
            map2=row,
            interpolation=interpolation,
            borderMode=cv2.BORDER_WRAP,
        )
        if source.shape[2] == 3 and source.dtype == np.uint8:
            # With a fourth byte a pixel is one word, and is resampled in half the time.
            cv2.cvtColor(resample(cv2.cvtColor(source, cv2.COLOR_RGB2RGBA)), cv2.COLOR_RGBA2RGB, result)
        else:
            resample(source, dst=result)
    return torch.from_numpy(results).permute(0, 3, 1, 2)


def _length(x: Tensor, y: Tensor) -> Tensor:
    """`hypot` guards against overflow, at several times the cost."""
    return torch.addcmul(x * x, y, y).sqrt_()
