"""PSMNet's layout network: a decoder for each panorama, and one on the floor view that both are projected into."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hohonet.geometry.floor_view import FloorView
from hohonet.models.psmnet.layers import Fuse, Up, channels_last_gradient, side_by_side

LEVELS = 5
# In a narrower layer, every ReLU may die.
LEAST_WIDTH = 8
# The decoder's levels that have the size of an encoder's map, and that map's place in its pyramid.
SKIPS = {1: 2, 2: 1, 3: 0}


def level_widths(width: int) -> list[int]:
    """Channels at strides 32, 16, 8, 4, 2 and 1."""
    return [max(8 * width >> level, LEAST_WIDTH) for level in range(LEVELS + 1)]


class Panoramas(NamedTuple):
    """With their features at every level, and the logits of each one's own floor."""

    images: Tensor
    levels: list[Tensor]
    floors: Tensor


class PanoramaDecoder(nn.Module):
    def __init__(self, width: int, skips: bool) -> None:
        super().__init__()
        widths = level_widths(width)
        self.skips = SKIPS if skips else {}
        self.ups = nn.ModuleList(Up(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.head = nn.Conv2d(widths[-1], 1, 3, padding=1)

    def forward(self, deepest: Tensor, pyramid: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        levels = [deepest]
        for level, up in enumerate(self.ups):
            x = up(levels[-1])
            levels.append(x + pyramid[self.skips[level]][:, : x.shape[1]] if level in self.skips else x)
        return levels, self.head(levels[-1]).float()


class JointDecoder(nn.Module):
    """Gives the logits of the joint floor. Every input holds the anchors first, then the other views."""

    def __init__(self, width: int, view: FloorView, skips: bool) -> None:
        super().__init__()
        widths = level_widths(width)
        self.views = [FloorView(view.size >> LEVELS - level, view.field_of_view) for level in range(LEVELS + 1)]
        self.skips = SKIPS if skips else {}
        self.fuse_views = Fuse(widths[0])
        self.fuse_projections = nn.ModuleList(Fuse(channels) for channels in widths)
        self.ups = nn.ModuleList(Up(2 * inputs, outputs) for inputs, outputs in pairwise(widths))
        self.fuse_branches = Fuse(widths[-1])
        self.head = nn.Conv2d(widths[-1], 1, 3, padding=1)

    def forward(self, deepest: Tensor, pyramid: list[Tensor], panoramas: Panoramas, poses: Tensor) -> Tensor:
        projected = [
            fuse(*view.project(channels_last_gradient(features), poses).chunk(2))
            for fuse, view, features in zip(self.fuse_projections, self.views, panoramas.levels, strict=True)
        ]
        x = self.fuse_views(*deepest.chunk(2))
        for level, up in enumerate(self.ups):
            x = up(side_by_side(x, 0.3 * 3**-level * projected[level]))
            if level in self.skips:
                x = sum(pyramid[self.skips[level]][:, : x.shape[1]].chunk(2), start=x)
        joint = self.head(self.fuse_branches(x, projected[-1])).float()
        if self.skips:
            joint = joint + torch.maximum(*self.views[-1].project(panoramas.floors, poses).chunk(2))
        return joint
