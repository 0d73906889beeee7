"""ResNet for panoramas: torchvision's names and shapes, with convolutions that wrap around."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from hohonet.models.backbone import Backbone
from hohonet.models.layers import WrapConv2d
from hohonet.models.pretrained import resnet_weights

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}
WIDTHS = (64, 128, 256, 512)


class Residual(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.bottleneck = outputs != width
        if self.bottleneck:
            self.conv1, self.bn1 = WrapConv2d(inputs, width, 1), nn.BatchNorm2d(width)
            self.conv2, self.bn2 = WrapConv2d(width, width, 3, stride), nn.BatchNorm2d(width)
            self.conv3, self.bn3 = WrapConv2d(width, outputs, 1), nn.BatchNorm2d(outputs)
        else:
            self.conv1, self.bn1 = WrapConv2d(inputs, width, 3, stride), nn.BatchNorm2d(width)
            self.conv2, self.bn2 = WrapConv2d(width, width, 3), nn.BatchNorm2d(width)
        reshapes = stride != 1 or inputs != outputs
        shortcut = [WrapConv2d(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)] if reshapes else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        if self.bottleneck:
            change = self.bn3(self.conv3(change.relu_()))
        return change.add_(self.downsample(x)).relu_()


class ResNet(Backbone):
    """A ResNet whose convolutions wrap around the panorama's seam. A subclass sets `depth`, such as 50."""

    depth: ClassVar[int]

    def __init__(self, input_channels: int = 3) -> None:
        super().__init__()
        self.channels = tuple(width * (4 if self.depth >= 50 else 1) for width in WIDTHS)
        self.conv1, self.bn1 = WrapConv2d(input_channels, 64, 7, 2), nn.BatchNorm2d(64)
        # The released networks were trained with a pool that does not wrap.
        self.maxpool = nn.MaxPool2d(3, 2, padding=1)
        stages = zip((64, *self.channels[:-1]), WIDTHS, self.channels, (1, 2, 2, 2), BLOCKS[self.depth], strict=True)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(
                Residual(inputs, width, outputs, stride),
                *(Residual(outputs, width, outputs, 1) for _ in range(blocks - 1)),
            )
            for inputs, width, outputs, stride, blocks in stages
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        pyramid = [self.maxpool(self.bn1(self.conv1(x)).relu_())]
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            pyramid.append(stage(pyramid[-1]))
        return pyramid[1:]

    def load_pretrained(self) -> None:
        state = resnet_weights(self.depth)
        # A fourth input channel starts as a copy of the first.
        state["conv1.weight"] = state["conv1.weight"][:, torch.arange(self.conv1.in_channels) % 3]
        self.load_state_dict(state)
