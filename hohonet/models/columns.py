"""Layers on a panorama's columns: compressing their height, refining them together, and predicting from them."""

import math
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from hohonet.models.backbone import STRIDES, Backbone
from hohonet.models.layers import WrapUpsample, column_block, conv_block, interpolation_matrix

ATTENTION_HEADS = 8

Basis = Literal["idct", "interpolation"]


def _upsample(height: int, stride: int) -> WrapUpsample:
    return WrapUpsample(2 * height // stride, height // 2)


class EfficientHeightCompression(nn.Module):
    """EHC: four feature maps to (B, channels, W/4). As released, it concatenates them where its paper sums them."""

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
    """HC: halve the height four times, then fold what is left of it into the channels."""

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


def position_code(width: int, channels: int) -> Tensor:
    """(W, C) sines and cosines, interleaved."""
    frequency = 10000.0 ** (-torch.arange(0, channels, 2, dtype=torch.float64) / channels)
    phase = torch.outer(torch.arange(width), frequency)
    return torch.stack([phase.sin(), phase.cos()], dim=2).flatten(1).float()


class SelfAttention(nn.Module):
    position: Tensor

    def __init__(self, channels: int, width: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("position", position_code(width, channels), persistent=False)
        self.layer = nn.TransformerEncoderLayer(
            channels, ATTENTION_HEADS, feed_forward, dropout, batch_first=True, norm_first=True
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.transpose(1, 2) + self.position).transpose(1, 2)


class BiLSTM(nn.Module):
    """Two layers; the result has `2 * hidden` channels."""

    def __init__(self, channels: int, hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.rnn = nn.LSTM(channels, hidden, num_layers=2, dropout=dropout, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        # On CUDA, autocast may give a recurrence fp16 even under bf16, where no loss scaling protects its gradients.
        with torch.autocast(x.device.type, enabled=False):
            return self.rnn(x.float().permute(2, 0, 1))[0].permute(1, 2, 0)


def basis_matrix(basis: Basis, components: int, height: int) -> Tensor:
    """(H, r): what each of a column's r numbers adds to its rows. As released, the first cosine is not halved."""
    if basis == "interpolation":
        return interpolation_matrix(components, height, wrap=False)
    rows = torch.arange(height, dtype=torch.float64) + 0.5
    return torch.cos(torch.outer(rows, torch.arange(components)) * math.pi / height).float()


class DenseHead(nn.Module):
    """Horizon to dense: r numbers per column and output channel, times a basis, give (B, N, H, W)."""

    basis: Tensor

    def __init__(self, latent: int, outputs: int, basis: Tensor, dropout: float, initial_value: float) -> None:
        super().__init__()
        self.register_buffer("basis", basis, persistent=False)
        self.hidden = column_block(latent, latent, bias=True)
        self.dropout = nn.Dropout(dropout)
        self.components = nn.Conv1d(latent, outputs * basis.shape[1], 1, bias=False)
        self.bias = nn.Parameter(torch.full((outputs,), initial_value))
        nn.init.normal_(self.components.weight, std=0.1 / math.sqrt(latent / 2))

    def forward(self, latent: Tensor) -> Tensor:
        components = self.components(self.dropout(self.hidden(latent))).unflatten(1, (len(self.bias), -1))
        # Half precision would round depth to centimetres.
        with torch.autocast(latent.device.type, enabled=False):
            return self.basis @ components.float() + self.bias[:, None, None]


class ColumnHead(nn.Conv1d):
    """One linear map per column, in float32: half precision would move a far wall by decimetres."""

    def __init__(self, latent: int, outputs: int) -> None:
        super().__init__(latent, outputs, 1, bias=False)

    def forward(self, latent: Tensor) -> Tensor:
        with torch.autocast(latent.device.type, enabled=False):
            return super().forward(latent.float())
