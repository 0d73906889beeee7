"""LayoutNet v2 (Zou et al., IJCV 2021): a U-Net that draws a room's edges and corners on the panorama."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from hohonet.models.line_maps import line_maps
from hohonet.models.network import Network
from hohonet.models.plain_resnet import PlainResNet, PlainResNetArchitecture, up_conv


class LayoutNetConfig(PlainResNetArchitecture):
    representation = "layoutnet"

    name: str = "layoutnet"
    backbone: Literal["resnet18", "resnet34", "resnet50", "resnet101"] = "resnet34"
    decoder_channels: int = Field(256, gt=0, multiple_of=4)  # of the first step; then a half, a quarter and a quarter

    def build(self) -> "LayoutNet":
        return LayoutNet(self)


class LayoutNet(Network):
    """Gives logits: `edges` (B, 3, H, W), where walls meet walls, ceiling and floor; `corners` (B, 1, H, W)."""

    def __init__(self, config: LayoutNetConfig) -> None:
        super().__init__(config)
        self.encoder = PlainResNet(config.backbone, input_channels=6)
        deepest, *skips = reversed(self.encoder.channels)
        widths = [config.decoder_channels // share for share in (1, 2, 4, 4)]
        to_edges = [deepest, *(width + skip for width, skip in zip(widths, skips, strict=True))]
        to_corners = [deepest, *(2 * width + skip for width, skip in zip(widths, skips, strict=True))]
        self.edges = nn.ModuleList(map(up_conv, to_edges, [*widths, 3]))
        self.corners = nn.ModuleList(map(up_conv, to_corners, [*widths, 1]))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        self.check_input(x)
        with torch.autocast(x.device.type, enabled=False):
            lines = line_maps(x.detach().float())
        *skips, edges = self.encoder(torch.cat([x, lines], dim=1))
        corners = edges
        for edge_step, corner_step, skip in zip(self.edges, self.corners, reversed(skips), strict=False):
            edges = torch.cat([edge_step(edges).relu_(), skip], dim=1)
            corners = torch.cat([corner_step(corners).relu_(), edges], dim=1)
        return {"edges": self.edges[-1](edges).float(), "corners": self.corners[-1](corners).float()}
