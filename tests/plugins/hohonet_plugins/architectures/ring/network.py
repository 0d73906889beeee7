from typing import Literal

from torch import nn

from hohonet.models.network import Architecture, Network


class RingConfig(Architecture):
    tasks: tuple[Literal["layout"]] = ("layout",)

    def build(self):
        return Ring(self)


class Ring(Network):
    def __init__(self, config):
        super().__init__(config)
        self.layer = nn.Conv1d(3, 2, 1)

    def forward(self, x):
        self.check_input(x)
        return {"angles": self.layer(x.mean(dim=2)).float().sigmoid()}
