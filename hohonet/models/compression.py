"""Height compression: from a feature pyramid to one feature vector per four columns, (B, C, W/4)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from hohonet.models.backbone import STRIDES, Backbone
from hohonet.models.layers import WrapUpsample, column_block, conv_block


def _upsample(height: int, stride: int) -> WrapUpsample:
    return WrapUpsample(2 * height // stride, height // 2)


class EfficientHeightCompression(nn.Module):
    """HoHoNet's EHC. As released, it concatenates the four stages where the paper's text sums them."""

    def __init__(self, backbone: Backbone, height: int, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.stages = nn.ModuleList(
            nn.Sequential(
                *conv_block(inputs, inputs // 4),
                _upsample(height, stride),
                *conv_block(inputs // 4, inputs // 4),
                nn.Conv2d(inputs // 4, inputs // 4, (rows, 1), groups=inputs // 4, bias=False),
            )
            for inputs, rows, stride in zip(backbone.channels, backbone.heights(height), STRIDES, strict=True)
        )
        self.fuse = column_block(sum(inputs // 4 for inputs in backbone.channels), channels)

    def forward(self, pyramid: list[Tensor]) -> Tensor:
        return self.fuse(torch.cat([stage(x).squeeze(2) for stage, x in zip(self.stages, pyramid, strict=True)], 1))


class HeightCompression(nn.Module):
    """HorizonNet's HC: halve the height four times, then fold what is left of it into the channels."""

    def __init__(self, backbone: Backbone, height: int) -> None:
        super().__init__()
        shapes = zip(backbone.channels, backbone.heights(height), strict=True)
        self.channels = sum(inputs // 8 * math.ceil(rows / 16) for inputs, rows in shapes)
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(conv_block(inputs // a, inputs // b, (2, 1), bias=True) for a, b in pairwise((1, 2, 2, 4, 8))),
                _upsample(height, stride),
            )
            for inputs, stride in zip(backbone.channels, STRIDES, strict=True)
        )

    def forward(self, pyramid: list[Tensor]) -> Tensor:
        return torch.cat([stage(x).flatten(1, 2) for stage, x in zip(self.stages, pyramid, strict=True)], dim=1)
