"""AtlantaNet (Pintore, Agus and Gobbetti, ECCV 2020): one network outlines the room in a ceiling and a floor view."""

from itertools import pairwise

import torch
from pydantic import Field
from torch import Tensor, nn

from hohonet.geometry.floor_view import FloorView
from hohonet.models.backbone import LayoutArchitecture, backbone_class
from hohonet.models.columns import BiLSTM
from hohonet.models.layers import Normalise, conv_block
from hohonet.models.network import Network

# The strides of the three convolutions that bring each stage of the backbone to the size of its last.
REDUCTIONS = ((2, 2, 2), (1, 2, 2), (1, 1, 2), (1, 1, 1))
# The logits are normalised, and their spread and mean change slowly. These suit a room that fills a tenth of its view.
INITIAL_LOGITS = {"weight": 3.0, "bias": -4.0}


class AtlantaNetConfig(LayoutArchitecture):
    title = "AtlantaNet"

    name: str = "atlantanet"
    view_size: int | None = Field(None, ge=64, le=4096, multiple_of=32)  # by default, the panorama's width
    field_of_view: float = Field(160.0, ge=90, lt=180)
    channels: int = Field(1024, gt=0, multiple_of=4)  # into and out of the LSTM
    decoder_channels: int = Field(256, gt=0, multiple_of=8)  # of the first step; each later one has half as many
    dropout: float = Field(0.5, ge=0, lt=1)

    @property
    def view(self) -> FloorView:
        return FloorView(self.view_size or 2 * self.height, self.field_of_view)

    def build(self) -> "AtlantaNet":
        return AtlantaNet(self)


class AtlantaNet(Network):
    """Gives `plans` (B, 2, S, S): logits of the room's mask in the ceiling view and in the floor view.

    As released, its convolutions wrap from left to right, though the two sides of a view are not neighbours.
    """

    def __init__(self, config: AtlantaNetConfig) -> None:
        super().__init__(config)
        self.view = config.view
        self.normalise = Normalise()
        self.backbone = backbone_class(config.backbone)()
        share = config.channels // len(REDUCTIONS)
        self.reductions = nn.ModuleList(
            nn.Sequential(
                conv_block(inputs, inputs, first, bias=True),
                conv_block(inputs, share, second, bias=True),
                conv_block(share, share, third, bias=True),
            )
            for inputs, (first, second, third) in zip(self.backbone.channels, REDUCTIONS, strict=True)
        )
        self.refinement = BiLSTM(config.channels, config.channels // 2, config.dropout)
        self.dropout = nn.Dropout(config.dropout)
        widths = [config.channels, *(config.decoder_channels // 2**step for step in range(4)), 1]
        steps = [nn.Sequential(nn.Upsample(scale_factor=2), *conv_block(*pair, bias=True)) for pair in pairwise(widths)]
        # The last step has no ReLU, which would keep the loss from pixels that are wrongly below zero.
        upsample, convolution, normalisation, _ = steps.pop()
        for name, value in INITIAL_LOGITS.items():
            nn.init.constant_(normalisation.get_parameter(name), value)
        self.decoder = nn.Sequential(*steps, nn.Sequential(upsample, convolution, normalisation))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        self.check_input(x)
        views = torch.stack([self.view.project(x, up=True), self.view.project(x)], dim=1)
        pyramid = self.backbone(self.normalise(views.flatten(0, 1)))
        merged = torch.cat([reduce(stage) for reduce, stage in zip(self.reductions, pyramid, strict=True)], dim=1)
        refined = self.dropout(self.refinement(merged.flatten(2))).unflatten(2, merged.shape[2:])
        logits = self.decoder(refined.contiguous(memory_format=torch.channels_last))
        return {"plans": logits.float().reshape(-1, 2, self.view.size, self.view.size)}
