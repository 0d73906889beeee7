"""A method of one file: a depth network with its own loss, and with released files."""

from typing import Literal

from torch import nn

from hohonet.models.network import Architecture, Network
from hohonet.models.released import Released
from hohonet.tasks.depth.objective import DepthObjective
from hohonet.tasks.objective import masked_mean


class LoggedConfig(Architecture):
    tasks: tuple[Literal["depth"]] = ("depth",)

    def build(self):
        return Logged(self)


class Logged(Network):
    def __init__(self, config):
        super().__init__(config)
        self.layer = nn.Conv2d(3, 1, 1)

    def forward(self, x):
        self.check_input(x)
        return {"depth": self.layer(x).float().exp()}


class LogObjective(DepthObjective):
    def losses(self, outputs, batch):
        error = outputs["depth"].log() - batch["depth"].clamp(min=0.01).log()
        return {"log": masked_mean(error.abs(), batch["depth"] > 0)}


class ReleasedLogged(Released):
    def recognises(self, state):
        return "to_log_depth.weight" in state

    def convert(self, state):
        return LoggedConfig(name="logged"), {key.replace("to_log_depth", "layer"): state[key] for key in state}
