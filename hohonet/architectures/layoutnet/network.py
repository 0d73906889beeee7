"""LayoutNet v2 (Zou et al., IJCV 2021): a U-Net that draws a room's edges and corners on the panorama."""

import math
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from hohonet.geometry import sphere
from hohonet.models.network import Network
from hohonet.models.plain_resnet import PlainResNet, PlainResNetArchitecture, up_conv

# The step in brightness at which an edge gets half its full strength.
HALF_STRENGTH = 0.04
# The sine of the angle by which an edge's great circle may miss a vanishing point.
TOLERANCE = 0.1


def line_maps(image: Tensor) -> Tensor:
    """(B, 3, H, W) in [0, 1] from RGB: vertical edges, then those along each of the room's two level axes."""
    height, width = image.shape[2:]
    latitude = torch.from_numpy(sphere.latitudes(height)).to(image)[:, None]
    strength, across = _edges(image.mean(dim=1, keepdim=True), latitude)

    # An edge lies on a great circle whose normal points across it. Split the normal into a rise and a level part.
    east, outward = across.cos(), -across.sin() * latitude.sin()
    rise, level = across.sin() * latitude.cos(), (east**2 + outward**2).sqrt()
    bearing = torch.from_numpy(sphere.longitudes(width)).to(image) + torch.atan2(east, outward)

    # A level line's normal is square to it, so the others vote for the room's yaw, which repeats every quarter turn.
    vertical = _agreement(rise)
    vote = strength * (1 - vertical) * level**2 * latitude.cos()
    sine, cosine = ((vote * part(4 * bearing)).sum(dim=(2, 3), keepdim=True) for part in (torch.sin, torch.cos))
    turn = bearing - torch.atan2(sine, cosine) / 4
    return strength * torch.cat([vertical, _agreement(level * turn.cos()), _agreement(level * turn.sin())], dim=1)


def _agreement(miss: Tensor) -> Tensor:
    return torch.exp(-((miss / TOLERANCE) ** 2))


def _edges(grey: Tensor, latitude: Tensor) -> tuple[Tensor, Tensor]:
    """The strength of each pixel's edge, and the direction across it, from east towards north."""
    grey = _surround(grey)
    sideways, upward = grey[..., 2:] - grey[..., :-2], grey[..., :-2, :] - grey[..., 2:, :]
    # Scharr's smoothing keeps the direction true to within a degree.
    east = (3 * (sideways[..., :-2, :] + sideways[..., 2:, :]) + 10 * sideways[..., 1:-1, :]) / 16
    north = (3 * (upward[..., :-2] + upward[..., 2:]) + 10 * upward[..., 1:-1]) / 16
    east = east / latitude.cos().clamp(min=math.cos(math.radians(80)))
    # Averaged as doubled angles, the gradients of a straight edge add up and those of a texture cancel.
    doubled = avg_pool2d(_surround(torch.cat([east**2 - north**2, 2 * east * north], dim=1)), 3, stride=1)
    # Towards the poles columns crowd together, and their noise would pass for edges.
    energy = doubled.square().sum(dim=1, keepdim=True).sqrt() * latitude.cos() ** 2
    return energy / (energy + HALF_STRENGTH**2), torch.atan2(doubled[:, 1:], doubled[:, :1]) / 2


def _surround(x: Tensor) -> Tensor:
    return pad(pad(x, (1, 1, 0, 0), mode="circular"), (0, 0, 1, 1), mode="replicate")


class LayoutNetConfig(PlainResNetArchitecture):
    title = "LayoutNet"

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
