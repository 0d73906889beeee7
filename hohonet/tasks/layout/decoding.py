"""From a layout network's outputs to a room."""

import numpy as np
from scipy.special import expit

from hohonet import plugins
from hohonet.geometry.fitting import fit_layout, trace_layout
from hohonet.geometry.layout import Layout
from hohonet.models.network import Architecture
from hohonet.tasks.lookup import task_module


class LayoutDecoder:
    """For per-column boundaries and corners. A network with other outputs has a subclass in its own subpackage."""

    def __init__(self, config: Architecture) -> None:
        self.config = config

    def decode(self, outputs: dict[str, np.ndarray], protocol: str = "fitted") -> Layout:
        """The room, with its camera at the assumed height, under one of `LayoutSummary.protocols`."""
        if protocol == "raw":
            return trace_layout(outputs["boundary"])
        return fit_layout(outputs["boundary"], expit(outputs["corner"][0]))


def decoder_module(config: Architecture) -> str:
    return task_module("layout", "decoding", config.representation)


def make_decoder(config: Architecture) -> LayoutDecoder:
    return plugins.subclass_in(decoder_module(config), LayoutDecoder)(config)
