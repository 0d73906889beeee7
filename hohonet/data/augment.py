"""From stored pixels to a network's input, with the augmentation that a training draws for each sample."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout, wall_distances
from hohonet.geometry.rotation import orientation
from hohonet.geometry.warp import Warp
from hohonet.settings import Settings

MAX_INPUT_DEPTH = 4.0  # metres
# Metres. A stretch moves no wall nearer to the camera than the first, or farther than the second.
NEAREST_WALL, FARTHEST_WALL = 0.5, 10.0

Batch = dict[str, Tensor]


def unit_image(images: Tensor, gamma: Tensor | None = None) -> Tensor:
    """Convert (B, H, W, 3) uint8 to (B, 3, H, W) in [0, 1], to the power `gamma` (B,). Memory stays channels-last."""
    if gamma is not None and images.is_cpu:
        # Looking up 256 powers is six times quicker than taking one for every pixel.
        results, tables = np.empty(images.shape, np.float32), (torch.arange(256) / 255) ** gamma[:, None]
        for image, table, result in zip(images.numpy(), tables.numpy(), results, strict=True):
            cv2.LUT(image, table, result)
        return torch.from_numpy(results).permute(0, 3, 1, 2)
    unit = images.permute(0, 3, 1, 2).float().div_(255)
    return unit if gamma is None else unit.pow_(gamma[:, None, None, None])


def network_input(image: Tensor, depth: Tensor | None = None) -> Tensor:
    """Join `image`, (B, 3, H, W) in [0, 1], and any `depth`, (B, 1, H, W) metres clipped to 4, as a network's input."""
    x = image if depth is None else torch.cat([image, depth.clamp(0, MAX_INPUT_DEPTH)], dim=1)
    return x.contiguous(memory_format=torch.channels_last)


class Augmentation(Settings):
    """How a training varies its samples. A matrix and a gamma are drawn for each, and applied to a whole batch.

    `roll` turns the camera about the vertical, by any angle or by quarter turns, and `flip` mirrors half the samples.
    """

    roll: Literal["none", "any", "quarter"] = "none"
    flip: bool = False
    gamma: float = Field(1.0, ge=1)  # drawn from [1, gamma], and inverted half the time
    stretch: float = Field(1.0, ge=1)  # likewise, along each of the room's two axes
    tilt: float = Field(0.0, ge=0, le=90)  # pitch and roll, each up to this many degrees either way

    def draw_matrix(self, rng: np.random.Generator, width: int, layout: Layout | None = None) -> np.ndarray:
        """Draw the (3, 3) matrix that moves one scene's points. Rolls are by whole columns, so they blur nothing."""
        turns = {"none": 1, "quarter": 4, "any": width}[self.roll]
        matrix = orientation(yaw=2 * np.pi * rng.integers(turns) / turns)
        if self.flip and rng.random() < 0.5:
            matrix = np.diag([-1.0, 1.0, 1.0]) @ matrix
        if self.stretch > 1:
            matrix = matrix @ self._draw_stretch(rng, layout)
        if self.tilt:
            matrix = orientation(0.0, *np.radians(rng.uniform(-self.tilt, self.tilt, 2))) @ matrix
        return matrix

    def draw_gamma(self, rng: np.random.Generator) -> float:
        """Draw the power to which one picture's values are raised."""
        return _factor(rng, self.gamma)

    def apply(self, batch: Batch) -> Batch:
        """Warp `image`, `depth` and `semantic` by each sample's `inverse`, (B, 3, 3), and apply its `gamma`, (B,).

        `image` comes as stored, (B, H, W, 3) uint8, and leaves as (B, 3, H, W) in [0, 1].
        """
        batch = dict(batch)
        if self.roll != "none" or self.flip or self.stretch > 1 or self.tilt:
            warp = Warp(batch["inverse"], batch["image"].shape[1], upright=not self.tilt)
            resamplers = {"image": warp.pixels, "depth": warp.depth, "semantic": warp.labels}
            batch |= {name: resample(batch[name]) for name, resample in resamplers.items() if name in batch}
        return batch | {"image": unit_image(batch["image"], batch["gamma"] if self.gamma > 1 else None)}

    def _draw_stretch(self, rng: np.random.Generator, layout: Layout | None) -> np.ndarray:
        factors = np.array([_factor(rng, self.stretch), _factor(rng, self.stretch), 1.0])
        if layout is None:
            return np.diag(factors)
        nearest = wall_distances([layout.floor], sphere.longitudes(64)).min()
        farthest = np.hypot(*layout.floor.T).max()
        factors = factors.clip(min(1, NEAREST_WALL / nearest), max(1, FARTHEST_WALL / farthest))
        # Along the room's own axes, so that square corners stay square in a panorama that is not aligned.
        walls = np.roll(layout.floor, -1, axis=0) - layout.floor
        axes = orientation(yaw=float(sphere.longitude_of(walls[np.hypot(*walls.T).argmax()])))
        return axes.T @ np.diag(factors) @ axes


def move_layout(layout: Layout, matrix: np.ndarray) -> Layout:
    """The layout after its points have moved by a (3, 3) matrix that leaves the vertical as it is."""
    return replace(layout, floor=layout.floor @ matrix[:2, :2].T)


def _factor(rng: np.random.Generator, most: float) -> float:
    return float(rng.uniform(1, most) ** rng.choice([-1, 1]))
