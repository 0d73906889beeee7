"""The blocks of PSMNet's decoders."""

import torch
from torch import Tensor, nn

SE_REDUCTION = 16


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
