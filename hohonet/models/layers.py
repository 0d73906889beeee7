"""Layers that wrap around the panorama's seam, and rewriting a network into its fastest equal form."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, conv2d, pad

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
STANFORD_RGBD = (0.4974898, 0.47918808, 0.42809588, 1.0961773), (0.23762763, 0.23354423, 0.23272438, 0.75536704)


# With fewer, rearranging the weights at each step takes longer than the columns would.
MIN_COLUMNS_SAVED = 100


class Normalise(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int = 3) -> None:
        super().__init__()
        mean, deviation = torch.tensor(IMAGENET if channels == 3 else STANFORD_RGBD).view(2, 1, channels, 1, 1)
        self.register_buffer("mean", mean.clone())
        self.register_buffer("deviation", deviation.clone())

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.deviation


def wrap(x: Tensor, reach: int) -> Tensor:
    """With `reach` columns from each side set beyond the other."""
    return torch.cat([x[..., -reach:], x, x[..., :reach]], dim=-1)


class _WrapWithQuickGradient(torch.autograd.Function):
    """Autograd would give each of the two edges a whole map of zeros, and add the three maps."""

    @staticmethod
    def forward(context: Any, x: Tensor, reach: int) -> Tensor:
        context.reach = reach
        return wrap(x, reach)

    @staticmethod
    def backward(context: Any, wide: Tensor) -> tuple[Tensor, None]:
        reach = context.reach
        gradient = wide[..., reach:-reach].clone()
        gradient[..., :reach].add_(wide[..., -reach:])
        gradient[..., -reach:].add_(wide[..., :reach])
        return gradient, None


class WrapConv2d(nn.Conv2d):
    """A convolution padded circularly left and right, and with zeros above and below."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int | tuple[int, int] = 1, bias: bool = False
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=(kernel // 2, 0), bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if reach := self.kernel_size[1] // 2:
            x = _WrapWithQuickGradient.apply(x, reach) if x.requires_grad else wrap(x, reach)
        return super().forward(x)


def conv_block(inputs: int, outputs: int, stride: int | tuple[int, int] = 1, bias: bool = False) -> nn.Sequential:
    return nn.Sequential(WrapConv2d(inputs, outputs, 3, stride, bias), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def column_block(inputs: int, outputs: int, kernel: int = 1, bias: bool = False) -> nn.Sequential:
    """Convolution, normalisation and ReLU on (B, C, W)."""
    padding_mode = "circular" if kernel > 1 else "zeros"
    convolution = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, bias=bias, padding_mode=padding_mode)  # type: ignore[arg-type]
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))


def interpolation_matrix(size: int, new_size: int, *, wrap: bool) -> Tensor:
    """(new_size, size): linear resizing with half-pixel alignment."""
    position = (torch.arange(new_size, dtype=torch.float64) + 0.5) * size / new_size - 0.5
    neighbours = position.floor()[:, None] + torch.tensor([0, 1])
    weights = 1 - (position[:, None] - neighbours).abs()
    index = neighbours.long() % size if wrap else neighbours.long().clamp(0, size - 1)
    return torch.zeros(new_size, size).scatter_add(1, index, weights.float())


class WrapUpsample(nn.Module):
    """Linear upsampling of width. As a product it needs no padded copy, and its gradient is quick and repeatable."""

    matrix: Tensor

    def __init__(self, width: int, new_width: int) -> None:
        super().__init__()
        self.unchanged = width == new_width
        self.register_buffer("matrix", interpolation_matrix(width, new_width, wrap=True), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x if self.unchanged else (self.matrix @ x.movedim(1, -1)).movedim(-1, 1)


class ConvThenUpsample(nn.Module):
    """An upsampling of width and the convolution after it, in the other order.

    Each of the kernel's columns is applied at the low width. One product then upsamples, shifts and adds the results.
    """

    matrix: Tensor

    def __init__(self, upsample: WrapUpsample, convolution: nn.Conv1d | nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias
        reach = self.weight.shape[-1] // 2
        shifted = [upsample.matrix.roll(-shift, dims=0) for shift in range(-reach, reach + 1)]
        self.register_buffer("matrix", torch.stack(shifted, dim=2).flatten(1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        outputs, *_, columns = self.weight.shape
        weight = self.weight.movedim(-1, 0).flatten(0, 1).unsqueeze(-1)
        # Upsampling keeps a constant, so any one column can carry the bias.
        bias = None if self.bias is None else pad(self.bias, (0, (columns - 1) * outputs))
        low = conv1d(x, weight, bias) if x.ndim == 3 else conv2d(x, weight, bias, padding=(weight.shape[2] // 2, 0))
        low = low.movedim(1, -1)
        return (self.matrix @ low.reshape(*low.shape[:-2], -1, outputs)).movedim(-1, 1)


def rewrite(model: nn.Module) -> None:
    """In place. The weights stay the same objects, so optimisers and checkpoints see no change."""
    for sequence in [module for module in model.modules() if isinstance(module, nn.Sequential)]:
        for place, (first, second) in enumerate(pairwise(list(sequence))):
            if isinstance(first, WrapUpsample) and isinstance(second, nn.Conv1d | nn.Conv2d) and _pays(first, second):
                sequence[place], sequence[place + 1] = nn.Identity(), ConvThenUpsample(first, second)


def _pays(upsample: WrapUpsample, convolution: nn.Conv1d | nn.Conv2d) -> bool:
    """Whether the two can change places, and take fewer multiplications if they do."""
    (wide, narrow), weight = upsample.matrix.shape, convolution.weight
    outputs, inputs, *_, columns = weight.shape
    wraps = type(convolution) is WrapConv2d or (
        type(convolution) is nn.Conv1d
        and (convolution.padding_mode, convolution.padding) == ("circular", (columns // 2,))
    )
    if not wraps or columns % 2 == 0 or max(*convolution.stride, *convolution.dilation, convolution.groups) > 1:
        return False
    saved = wide - narrow
    return saved >= MIN_COLUMNS_SAVED and saved * weight.numel() > wide * narrow * (columns * outputs - inputs)
