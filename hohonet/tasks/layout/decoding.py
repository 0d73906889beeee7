"""From a layout network's outputs to a room."""

import numpy as np
from scipy.special import expit

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.fitting import fit_layout, trace_layout
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout
from hohonet.geometry.manhattan import fit_manhattan
from hohonet.models.network import Architecture
from hohonet.settings import unknown
from hohonet.tasks.scorer import Outputs

# What an empty mask stands for: a room a hand wide, which scores next to nothing.
NO_ROOM = 0.05 * np.sqrt(2) * sphere.heading(sphere.longitudes(4))


class LayoutDecoder:
    """Turns one picture's `boundary` (2, W) and `corner` (1, W) into a room. A method may define its own subclass."""

    def __init__(self, config: Architecture) -> None:
        self.config = config

    def decode(self, outputs: Outputs, protocol: str = "fitted") -> Layout:
        """The room, with its camera at the assumed height, under one of `LayoutSummary.protocols`.

        Outputs that mean nothing give a room that scores badly, so that one picture cannot stop an evaluation.
        """
        methods = {"fitted": self.fitted, "manhattan": self.published, "raw": self.raw}
        if protocol not in methods:
            raise HohonetError(unknown("protocol", protocol, methods))
        return methods[protocol]({name: np.nan_to_num(value, posinf=0, neginf=0) for name, value in outputs.items()})

    def signals(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        """The boundary (2, W) in radians, and the probability (W,) of a corner."""
        return outputs["boundary"], expit(outputs["corner"][0])

    def raw(self, outputs: Outputs) -> Layout:
        """The room as the network drew it, with no post-processing."""
        return trace_layout(self.signals(outputs)[0])

    def fitted(self, outputs: Outputs) -> Layout:
        """The room that `fit_layout` makes of the `signals`."""
        return fit_layout(*self.signals(outputs))

    def published(self, outputs: Outputs) -> Layout:
        """The room after the post-processing of the method's own paper."""
        return fit_manhattan(*self.signals(outputs))


class OutlineDecoder(LayoutDecoder):
    """For a network that draws the floor's outline. A subclass gives it as `raw`; rays cast at it give the boundary."""

    def signals(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        width = 2 * CORNER_FILE_HEIGHT
        return self.raw(outputs).boundary(width), np.zeros(width)


def decoder_module(config: Architecture) -> str:
    """The module with the method's own decoder, or else this one."""
    return config.own_module("decoding", LayoutDecoder) or __name__


def make_decoder(config: Architecture) -> LayoutDecoder:
    """The method's own decoder, or else the default."""
    module = decoder_module(config)
    return (LayoutDecoder if module == __name__ else plugins.subclass_in(module, LayoutDecoder))(config)
