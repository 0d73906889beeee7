"""HorizonNet (Sun, Hsiao, Sun and Chen, CVPR 2019): two boundaries and a corner logit for every column."""

import torch
from torch import Tensor

from hohonet.models.horizon_trunk import COLUMNS_PER_STEP, HorizonTrunk, HorizonTrunkConfig

# The corner logit, and the ceiling and floor boundaries of a typical room.
INITIAL_OUTPUT = (-1.0, -0.478, 0.425)


class HorizonNetConfig(HorizonTrunkConfig):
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
