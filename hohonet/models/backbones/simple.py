"""The paper's shallow backbone for low-resolution semantics."""

from itertools import pairwise

from torch import Tensor, nn

from hohonet.models.backbone import STRIDES, Backbone
from hohonet.models.layers import conv_block

WIDTHS = (32, 64, 128, 256, 512, 512)


class Simple(Backbone):
    title = "simple backbone"

    def __init__(self, input_channels: int = 3) -> None:
        super().__init__()
        self.channels = WIDTHS[2:]
        self.stem = conv_block(input_channels, WIDTHS[0])
        self.blocks = nn.ModuleList(
            nn.Sequential(*conv_block(inputs, outputs), *conv_block(outputs, outputs), nn.MaxPool2d(2))
            for inputs, outputs in pairwise(WIDTHS)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        pyramid = [self.stem(x)]
        for block in self.blocks:
            pyramid.append(block(pyramid[-1]))
        return pyramid[2:]

    def heights(self, height: int) -> list[int]:
        return [height // stride for stride in STRIDES]

    def load_pretrained(self) -> None:
        """It has no published weights: the paper trains it from scratch."""
