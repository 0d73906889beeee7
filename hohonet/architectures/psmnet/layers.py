"""PSMNet's encoder, its attention between the two views, and its decoders of each floor and of the joint one."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from hohonet.errors import HohonetError
from hohonet.geometry.floor_view import FloorView
from hohonet.models.network import Pretrainable
from hohonet.models.pretrained import resnet_weights

SE_REDUCTION = 16

IMAGENET_WIDTH = 64

HEADS = 8

LEVELS = 5
# In a narrower layer, every ReLU may die.
LEAST_WIDTH = 8
# The decoder's levels that have the size of an encoder's map, and that map's place in its pyramid.
SKIPS = {1: 2, 2: 1, 3: 0}


def conv_relu(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
    # With no normalisation between them, a chain of these would otherwise start with a vanishing signal.
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


class Up(nn.Sequential):
    """Doubles the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(nn.Upsample(scale_factor=2), *conv_relu(inputs, outputs))


class Fuse(nn.Module):
    """Merges two maps of `channels` each into one, with squeeze-and-excitation attention."""

    def __init__(self, channels: int) -> None:
        from torchvision.ops import SqueezeExcitation

        super().__init__()
        both = 2 * channels
        self.layers = nn.Sequential(
            nn.Conv2d(both, both, 3, padding=1, bias=False),
            nn.BatchNorm2d(both),
            SqueezeExcitation(both, max(1, both // SE_REDUCTION)),
            nn.ReLU(inplace=True),
            *conv_relu(both, channels),
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.layers(side_by_side(first, second))


def side_by_side(first: Tensor, second: Tensor) -> Tensor:
    """The channels of both, in the memory order that convolutions are quickest with."""
    return torch.cat([first, second], dim=1).contiguous(memory_format=torch.channels_last)


def channels_last_gradient(x: Tensor) -> Tensor:
    """`x` itself. Resampling hands back gradients channels-first, and a CPU is slow on tensors of mixed orders."""
    pixels = x.permute(0, 2, 3, 1)
    return pixels.flatten().view_as(pixels).permute(0, 3, 1, 2)


def _stage(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    # Importing torchvision takes seconds, which reading a config should not.
    from torchvision.models.resnet import BasicBlock

    shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
    return nn.Sequential(
        BasicBlock(inputs, outputs, stride, shortcut if inputs != outputs else None), BasicBlock(outputs, outputs)
    )


class Encoder(Pretrainable):
    """Stops after the third stage, where SP² reads it. `layer4` gives 8 × `width` channels at stride 32."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.maxpool = nn.MaxPool2d(3, 2, padding=1)
        self.layer1 = _stage(width, width, 1)
        self.layer2 = _stage(width, 2 * width, 2)
        self.layer3 = _stage(2 * width, 4 * width, 1)
        self.layer4 = _stage(4 * width, 8 * width, 4)

    def forward(self, x: Tensor) -> list[Tensor]:
        """Maps of 1, 1, 2 and 4 × `width` channels, at strides 2, 4, 8 and 8."""
        pyramid = [self.bn1(self.conv1(x)).relu_()]
        pyramid.append(self.layer1(self.maxpool(pyramid[-1])))
        for stage in (self.layer2, self.layer3):
            pyramid.append(stage(pyramid[-1]))
        return pyramid

    def load_pretrained(self) -> None:
        if self.conv1.out_channels != IMAGENET_WIDTH:
            raise HohonetError(f"ImageNet weights need model.width {IMAGENET_WIDTH}; set recipe.pretrained to false")
        self.load_state_dict(resnet_weights(18))


def position_code(channels: int, size: int) -> Tensor:
    """(size², channels): sine and cosine of the column, then of the row, at each of channels / 4 frequencies."""
    frequency = 10000 ** (-torch.arange(channels // 4) / (channels // 4))
    column, row = torch.meshgrid(*2 * [torch.arange(1.0, size + 1)], indexing="xy")
    x, y = column.reshape(-1, 1) * frequency, row.reshape(-1, 1) * frequency
    return torch.stack([x.sin(), x.cos(), y.sin(), y.cos()], dim=-1).flatten(1)


class LinearAttention(nn.Module):
    """Updates tokens (B, N, C) from a source's, in time linear in N."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(channels, channels, bias=False) for _ in range(4))
        self.mix = nn.Sequential(
            nn.Linear(2 * channels, 2 * channels, bias=False), nn.ReLU(), nn.Linear(2 * channels, channels, bias=False)
        )
        self.message_norm, self.change_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        for weight in self.parameters():
            if weight.ndim > 1:
                nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        query, key, value = (
            tokens.unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for tokens in (elu(self.query(x)) + 1, elu(self.key(source)) + 1, self.value(source))
        )
        # Means, not sums, over the source: thousands of tokens would overflow float16.
        key = key / key.shape[2]
        message = query @ (key.mT @ value) / (query @ key.sum(dim=2)[..., None] + 1e-6)
        message = self.message_norm(self.merge(message.transpose(1, 2).flatten(2)))
        return x + self.change_norm(self.mix(torch.cat([x, message], dim=-1)))


class Transformer(nn.Module):
    """Maps both views' features (2B, C, n, n), the anchors first, to features of the same shape."""

    position: Tensor

    def __init__(self, channels: int, size: int, layers: int) -> None:
        super().__init__()
        self.register_buffer("position", position_code(channels, size), persistent=False)
        self.within = nn.ModuleList(LinearAttention(channels) for _ in range(layers))
        self.between = nn.ModuleList(LinearAttention(channels) for _ in range(layers))

    def forward(self, features: Tensor) -> Tensor:
        tokens = features.flatten(2).mT + self.position
        for within, between in zip(self.within, self.between, strict=True):
            anchor, other = within(tokens, tokens).chunk(2)
            anchor = between(anchor, other)
            tokens = torch.cat([anchor, between(other, anchor)])
        return tokens.mT.reshape(features.shape)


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
