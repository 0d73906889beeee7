"""The starter: depth, semantics and layout from one latent, made to be trained on renders and used on photographs.

A frozen DINOv2 says what things are, much as it would of a photograph. HoHoNet's horizontal feature, with attention
between its columns, adds the room as a whole. A few convolutions on the pixels say where exactly the edges lie.
"""

from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import interpolate

from hohonet.architectures.starter.layers import STRIDE, TOKEN_STRIDE, BoundaryHead, DinoSettings, Dinov2
from hohonet.geometry import sphere
from hohonet.models.columns import ColumnHead, SelfAttention
from hohonet.models.layers import Normalise, WrapConv2d, WrapUpsample, column_block, conv_block, wrap
from hohonet.models.network import Architecture, Network

# Depth is predicted as a factor on that of a round room: this far to the floor and the ceiling, and to the wall.
PLAIN_ROOM = (1.3, 2.0)


class StarterConfig(Architecture):
    title = "Starter"
    is_compilable = True

    name: str = "starter"
    tasks: tuple[Literal["depth", "semantic", "layout"], ...] = Field(("depth", "semantic", "layout"), min_length=1)
    height: int = Field(256, ge=32, le=1024, multiple_of=TOKEN_STRIDE)
    input: Literal["rgb"] = "rgb"
    encoder: DinoSettings = DinoSettings()
    channels: int = Field(96, gt=0, multiple_of=8)  # per token; the horizontal feature has twice as many
    latent: PositiveInt = 32

    def build(self) -> "Starter":
        return Starter(self)

    def describe(self) -> str:
        return f"DINOv2, {super().describe()}"


class Starter(Network):
    def __init__(self, config: StarterConfig) -> None:
        super().__init__(config)
        height, channels, latent = config.height, config.channels, config.latent
        self.normalise = Normalise()
        self.encoder = Dinov2(config.encoder, height)
        self.context = Context(self.encoder.channels, channels, height // TOKEN_STRIDE)
        self.fine = nn.Sequential(conv_block(3, latent // 2, 2), conv_block(latent // 2, latent, 2))
        self.medium = conv_block(latent, 2 * latent, 2)
        self.to_medium, self.to_latent = Merge(channels, 2 * latent), Merge(2 * latent, latent)
        self.heads = nn.ModuleDict()
        if "depth" in config.tasks:
            self.heads["depth"] = DepthHead(latent, height // STRIDE)
        if "semantic" in config.tasks:
            self.heads["semantic"] = nn.Conv2d(latent, config.classes, 1)
        if "layout" in config.tasks:
            self.heads["boundary"] = BoundaryHead(latent, height)
            widen = WrapUpsample(2 * height // STRIDE, 2 * height)
            self.heads["corner"] = nn.Sequential(*column_block(latent, latent, 5), widen, ColumnHead(latent, 1))

    def tokens(self, x: Tensor) -> Tensor:
        """All of the frozen work."""
        return self.encoder(self.normalise(x))

    def forward(self, x: Tensor, tokens: Tensor | None = None) -> dict[str, Tensor]:
        """Training brings its `tokens`, and gets depth and classes at the latent's size, and the boundary's `rows`."""
        self.check_input(x)
        fine = self.fine(x - 0.5)
        context = self.context(self.tokens(x) if tokens is None else tokens)
        latent = self.to_latent(self.to_medium(context, self.medium(fine)), fine)
        outputs = {name: self.heads[name](latent).float() for name in ("depth", "semantic") if name in self.heads}
        if tokens is None:
            outputs = {name: _enlarge(coarse) for name, coarse in outputs.items()}
        if "boundary" in self.heads:
            outputs["boundary"], rows = self.heads["boundary"](latent)
            outputs["corner"] = self.heads["corner"](latent.movedim(1, 3).mean(dim=1).movedim(2, 1))
            outputs |= {} if tokens is None else {"rows": rows}
        return outputs


class Context(nn.Module):
    """Lets each token see its neighbours, its whole column, and through that every other column."""

    def __init__(self, inputs: int, channels: int, rows: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Conv2d(inputs, channels, 1, bias=False), Centre(), nn.BatchNorm2d(channels))
        self.latitude = nn.Parameter(0.3 * torch.randn(channels, rows, 1))
        self.before, self.after = conv_block(channels, channels), conv_block(channels, channels)
        self.horizontal = nn.Sequential(
            column_block(channels * rows, 2 * channels),
            column_block(2 * channels, 2 * channels, 3),
            SelfAttention(2 * channels, 2 * rows, 4 * channels, dropout=0),
            nn.Conv1d(2 * channels, channels * rows, 1),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.project(tokens)
        x = x + self.latitude.to(x.dtype)
        x = x + self.before(x)
        x = x + self.horizontal(x.flatten(1, 2)).unflatten(1, (x.shape[1], -1))
        return x + self.after(x)


class Centre(nn.Module):
    """Removes what all of a picture's tokens share, such as that it is a render and not a photograph."""

    def forward(self, x: Tensor) -> Tensor:
        return x - x.mean(dim=(2, 3), keepdim=True)


class Merge(nn.Module):
    """Doubles the size of a coarse map, and adds the pixels' own features at that size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.enlarge = nn.Sequential(nn.ConvTranspose2d(inputs, outputs, 2, 2, bias=False), nn.BatchNorm2d(outputs))
        self.mix = nn.Sequential(WrapConv2d(outputs, outputs), nn.BatchNorm2d(outputs))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        x = self.enlarge(coarse) + fine
        return (x + self.mix(x.relu())).relu()


class DepthHead(nn.Linear):
    plain: Tensor

    def __init__(self, latent: int, rows: int) -> None:
        super().__init__(latent, 1)
        nn.init.zeros_(self.weight)
        latitude = torch.from_numpy(sphere.latitudes(rows)).float()[:, None]
        plain = torch.minimum(PLAIN_ROOM[0] / latitude.sin().abs(), PLAIN_ROOM[1] / latitude.cos())
        self.register_buffer("plain", plain, persistent=False)

    def forward(self, latent: Tensor) -> Tensor:
        with torch.autocast(latent.device.type, enabled=False):
            return self.plain * (super().forward(latent.movedim(1, 3).float()).movedim(3, 1) / 4).exp()


def _enlarge(coarse: Tensor) -> Tensor:
    return interpolate(wrap(coarse, 1), scale_factor=STRIDE, mode="bilinear")[..., STRIDE:-STRIDE]
