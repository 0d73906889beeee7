"""A two-view method of one file, with its own loss and decoding."""

from typing import Literal

import numpy as np
import torch
from torch import nn

from hohonet.models.network import Architecture, Network
from hohonet.tasks.two_view.decoding import FOOTPRINT, TwoViewDecoder
from hohonet.tasks.two_view.pairs import TwoViewObjective


class SquareConfig(Architecture):
    tasks: tuple[Literal["two_view"]] = ("two_view",)

    def build(self):
        return Square(self)


class Square(Network):
    def __init__(self, config):
        super().__init__(config)
        self.layer = nn.Linear(6, 4)

    def forward(self, anchor, other, pose, refine=True):
        found = self.layer(torch.cat([anchor, other], dim=1).mean(dim=(2, 3))).float()
        return {"pose": pose + refine * found[:, :3], "reach": found[:, 3].exp()}


class SquareObjective(TwoViewObjective):
    def pair_targets(self, layouts, joint):
        return {"reach": np.abs(joint).max()}

    def losses(self, outputs, batch):
        return {name: (outputs[name] - batch[name]).abs().mean() for name in ("pose", "reach")}


class SquareDecoder(TwoViewDecoder):
    def floor(self, outputs, yaw):
        return np.sign(FOOTPRINT) * outputs["reach"]
