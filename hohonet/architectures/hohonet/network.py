"""HoHoNet (Sun, Sun and Chen, CVPR 2021) in its released form, with every variant that the paper compares."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle, pixel_unshuffle

from hohonet.models.backbone import BackboneName, backbone_class, backbone_module
from hohonet.models.columns import (
    ATTENTION_HEADS,
    Basis,
    BiLSTM,
    ColumnHead,
    DenseHead,
    EfficientHeightCompression,
    HeightCompression,
    SelfAttention,
    basis_matrix,
)
from hohonet.models.layers import Normalise, WrapUpsample, column_block, conv_block
from hohonet.models.network import Architecture, Network

BLOCK = 4

INITIAL_DEPTH = 2.5


class Sharpening(nn.Module):
    """Works on blocks of 4x4 pixels, so it sees and corrects every pixel at a sixteenth of the cost."""

    def __init__(self, outputs: int, image_channels: int, pyramid_channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.pixels = nn.Conv2d((outputs + image_channels) * BLOCK**2, width, 1, bias=False)
        self.features = nn.ModuleList(nn.Conv2d(channels, width, 1, bias=False) for channels in pyramid_channels)
        self.hidden = nn.Sequential(
            nn.BatchNorm2d(width), nn.ReLU(), conv_block(width, width), conv_block(width, width)
        )
        self.correction = nn.Conv2d(width, outputs * BLOCK**2, 1)
        for weight in self.correction.parameters():
            nn.init.zeros_(weight)

    def forward(self, coarse: Tensor, image: Tensor, pyramid: Sequence[Tensor]) -> Tensor:
        x = self.pixels(pixel_unshuffle(torch.cat([coarse, image], dim=1), BLOCK))
        for project, features in zip(self.features, pyramid, strict=True):
            x = x + interpolate(project(features), x.shape[2:])
        return coarse + pixel_shuffle(self.correction(self.hidden(x)), BLOCK).float()


class HoHoNetConfig(Architecture):
    title = "HoHoNet"
    is_compilable = True

    name: str = "hohonet"
    tasks: tuple[Literal["depth", "semantic", "layout"], ...] = Field(("depth",), min_length=1)
    backbone: BackboneName = "resnet50"
    compression: Literal["ehc", "hc"] = "ehc"
    refinement: Literal["mhsa", "bilstm", "none"] = "mhsa"
    basis: Basis = "idct"
    components: PositiveInt = 64  # the paper's r
    channels: int = Field(1024, gt=0, multiple_of=ATTENTION_HEADS)  # of the horizontal feature
    feed_forward: PositiveInt = 2048
    attention_dropout: float = Field(0.1, ge=0, lt=1)
    latent: PositiveInt = 256  # the paper's D
    dropout: float = Field(0.0, ge=0, lt=1)  # before a dense head's last convolution
    sharpening: NonNegativeInt = 0  # the width of a correction to each dense head; the paper has none

    def build(self) -> "HoHoNet":
        return HoHoNet(self)

    def modules_used(self) -> list[str]:
        return [*super().modules_used(), backbone_module(self.backbone)]

    def describe(self) -> str:
        dense = [f"r = {self.components}"] if self.tasks != ("layout",) else []
        dense += ["sharpened"] if dense and self.sharpening else []
        depth = ["RGB-D"] if self.input == "rgbd" else []
        return ", ".join([backbone_class(self.backbone).title, super().describe(), *depth, *dense])


class HoHoNet(Network):
    def __init__(self, config: HoHoNetConfig) -> None:
        super().__init__(config)
        height = config.height
        self.normalise = Normalise(config.input_channels)
        self.backbone = backbone_class(config.backbone)(config.input_channels)
        self.compression = (
            EfficientHeightCompression(self.backbone, height, config.channels)
            if config.compression == "ehc"
            else HeightCompression(self.backbone, height)
        )
        self.refinement, refined = _refinement(config, self.compression.channels)
        self.to_latent = nn.Sequential(WrapUpsample(height // 2, 2 * height), *column_block(refined, config.latent, 3))
        self.heads = nn.ModuleDict(_heads(config))
        self.sharpening = nn.ModuleDict(
            {
                name: Sharpening(len(head.bias), config.input_channels, self.backbone.channels[:-1], config.sharpening)
                for name, head in self.heads.items()
                if config.sharpening and isinstance(head, DenseHead)
            }
        )

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        self.check_input(x)
        image = self.normalise(x)
        pyramid = self.backbone(image)
        latent = self.to_latent(self.refinement(self.compression(pyramid)))
        outputs = {name: head(latent) for name, head in self.heads.items()}
        for name, sharpen in self.sharpening.items():
            outputs[name] = sharpen(outputs[name], image, pyramid[:-1])
        return outputs


def _refinement(config: HoHoNetConfig, inputs: int) -> tuple[nn.Module, int]:
    """The module, and the channels that it gives."""
    match config.refinement:
        case "mhsa":
            return SelfAttention(inputs, config.height // 2, config.feed_forward, config.attention_dropout), inputs
        case "bilstm":
            return BiLSTM(inputs, config.channels // 4), config.channels // 2
        case "none":
            return column_block(inputs, config.channels), config.channels


def _heads(config: HoHoNetConfig) -> dict[str, nn.Module]:
    basis = basis_matrix(config.basis, config.components, config.height)
    heads: dict[str, nn.Module] = {}
    if "depth" in config.tasks:
        heads["depth"] = DenseHead(config.latent, 1, basis, config.dropout, INITIAL_DEPTH)
    if "semantic" in config.tasks:
        heads["semantic"] = DenseHead(config.latent, config.classes, basis, config.dropout, 0.0)
    if "layout" in config.tasks:
        heads |= {"boundary": ColumnHead(config.latent, 2), "corner": ColumnHead(config.latent, 1)}
    return heads
