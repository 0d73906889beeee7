"""From stored pixels to a network's input."""

import torch
from torch import Tensor

MAX_INPUT_DEPTH = 4.0


def unit_image(images: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 to (B, 3, H, W) in [0, 1]. The memory order stays channels-last."""
    return images.permute(0, 3, 1, 2).float().div_(255)


def network_input(image: Tensor, depth: Tensor | None = None) -> Tensor:
    """(B, 3, H, W) in [0, 1], with (B, 1, H, W) metres as a fourth channel for an RGB-D model."""
    x = image if depth is None else torch.cat([image, depth.clamp(0, MAX_INPUT_DEPTH)], dim=1)
    return x.contiguous(memory_format=torch.channels_last)
