"""HorizonNet (Sun, Hsiao, Sun and Chen, CVPR 2019): two boundaries and a corner logit for every column."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from hohonet.models.backbone import LayoutArchitecture, backbone_class
from hohonet.models.columns import BiLSTM, HeightCompression
from hohonet.models.layers import Normalise
from hohonet.models.network import Network

COLUMNS_PER_STEP = 4


# The corner logit, and the ceiling and floor boundaries of a typical room.
INITIAL_OUTPUT = (-1.0, -0.478, 0.425)


class HorizonTrunkConfig(LayoutArchitecture):
    """The settings of a `HorizonTrunk`."""

    hidden: PositiveInt = 512  # of each direction of the LSTM
    dropout: float = Field(0.5, ge=0, lt=1)


class HorizonTrunk(Network):
    """HorizonNet's backbone, height compression and LSTM, ending in `outputs` numbers for every four columns."""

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


class HorizonNetConfig(HorizonTrunkConfig):
    title = "HorizonNet"
    is_compilable = True

    name: str = "horizonnet"

    def build(self) -> "HorizonNet":
        return HorizonNet(self)


class HorizonNet(HorizonTrunk):
    def __init__(self, config: HorizonNetConfig) -> None:
        super().__init__(config, len(INITIAL_OUTPUT) * COLUMNS_PER_STEP)
        with torch.no_grad():
            self.head.bias.copy_(torch.tensor(INITIAL_OUTPUT).repeat_interleave(COLUMNS_PER_STEP))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        columns = self.steps(x).unflatten(2, (-1, COLUMNS_PER_STEP)).transpose(1, 2).flatten(2)
        return {"boundary": columns[:, 1:], "corner": columns[:, :1]}
