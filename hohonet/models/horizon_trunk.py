"""HorizonNet's trunk, which LED²-Net shares: a few numbers for every fourth column."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from hohonet.models.backbone import backbone_class
from hohonet.models.compression import HeightCompression
from hohonet.models.layers import Normalise
from hohonet.models.layout_architecture import LayoutArchitecture
from hohonet.models.network import Network
from hohonet.models.refinement import BiLSTM

COLUMNS_PER_STEP = 4


class HorizonTrunkConfig(LayoutArchitecture):
    hidden: PositiveInt = 512  # of each direction of the LSTM
    dropout: float = Field(0.5, ge=0, lt=1)


class HorizonTrunk(Network):
    def __init__(self, config: HorizonTrunkConfig, outputs: int) -> None:
        super().__init__(config)
        self.normalise = Normalise()
        self.backbone = backbone_class(config.backbone)()
        self.compression = HeightCompression(self.backbone, config.height)
        self.refinement = BiLSTM(self.compression.channels, config.hidden, config.dropout)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(2 * config.hidden, outputs)

    def steps(self, x: Tensor) -> Tensor:
        """(B, W/4, outputs) in float32: half precision would move a far wall by decimetres."""
        self.check_input(x)
        horizontal = self.dropout(self.refinement(self.compression(self.backbone(self.normalise(x)))))
        with torch.autocast(x.device.type, enabled=False):
            return self.head(horizontal.transpose(1, 2).float())
