"""What every engine provides, the pixels that it takes, and how far its results are from float32's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from hohonet.data.augment import network_input, unit_image
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture, Network
from hohonet.tasks.scorer import Outputs

Pictures = Sequence[np.ndarray]


@dataclass(frozen=True)
class AccuracyCost:
    """Means over `pictures`, which were `held_out` of calibration if there were enough. None where nothing applies."""

    pictures: int
    held_out: bool
    depth: float | None = None  # metres
    semantic: float | None = None  # the share of pixels that change class
    boundary: float | None = None  # degrees

    @classmethod
    def measure(cls, quantised: Sequence[Outputs], exact: Sequence[Outputs], held_out: bool) -> "AccuracyCost":
        differences = {
            "depth": lambda a, b: np.abs(a - b),
            "semantic": lambda a, b: a.argmax(axis=0) != b.argmax(axis=0),
            "boundary": lambda a, b: np.degrees(np.abs(a - b)),
        }
        means = {
            name: float(np.mean([difference(a[name], b[name]).mean() for a, b in zip(quantised, exact, strict=True)]))
            for name, difference in differences.items()
            if name in exact[0]
        }
        return cls(len(exact), held_out, **means)

    def __str__(self) -> str:
        changes = [] if self.depth is None else [f"depth moves by {100 * self.depth:.1f} cm"]
        changes += [] if self.semantic is None else [f"{self.semantic:.1%} of pixels change class"]
        changes += [] if self.boundary is None else [f"the room's edges move by {self.boundary:.2f}°"]
        count = f"{self.pictures} picture{'s' * (self.pictures != 1)}"
        use = "not used to calibrate" if self.held_out else "also used to calibrate"
        return f"against float32, {' and '.join(changes)} (mean of {count} {use})"


class Engine(ABC):
    """Runs one network on pictures. Threads may share an engine, and a call releases the GIL while it computes."""

    config: Architecture
    accuracy_cost: AccuracyCost | None = None  # of int8, once it is calibrated

    def __call__(self, images: Pictures, depths: Pictures | None = None) -> list[Outputs]:
        """Each picture's outputs, as float32 arrays with no batch axis.

        Pictures are (H, 2H, 3) uint8 at the model's height. `depths`, (H, 2H) metres, are for RGB-D models.
        """
        depths = checked_depths(self.config, images, depths)
        return self.run(images, depths) if len(images) else []

    def calibrate(self, images: Pictures, depths: Pictures | None = None) -> None:  # noqa: B027 (most need none)
        """Give int8 its ranges, from pictures like those to come. Other precisions need none."""

    @abstractmethod
    def run(self, images: Pictures, depths: Pictures | None) -> list[Outputs]:
        """Each picture's outputs, for pictures that have been checked."""

    @abstractmethod
    def describe(self) -> str:
        """The engine and its precision, such as `OpenVINO, bf16`."""


def checked_depths(config: Architecture, images: Pictures, depths: Pictures | None) -> Pictures | None:
    """Refuse pictures that do not fit the model. Gives the depths in float32, or None if the model takes none."""
    size = (config.height, 2 * config.height)
    for image in images:
        if image.shape != (*size, 3) or image.dtype != np.uint8:
            raise HohonetError(f"this model takes uint8 pictures of {(*size, 3)}, not {image.dtype} of {image.shape}")
    if config.input != "rgbd":
        return None
    if depths is None or [depth.shape for depth in depths] != [size] * len(images):
        raise HohonetError(f"this model takes RGB-D, so each picture needs a depth of {size}")
    return [depth.astype(np.float32, copy=False) for depth in depths]


class FromPixels(nn.Module):
    """Wraps a network so that it takes pictures as they are stored, and an engine runs the conversion too."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor, depths: Tensor | None = None) -> dict[str, Tensor]:
        """(B, H, W, 3) uint8, and (B, H, W) metres for an RGB-D model."""
        return self.network(network_input(unit_image(images), None if depths is None else depths[:, None]))


def single_inputs(images: Pictures, depths: Pictures | None) -> list[list[np.ndarray]]:
    """The arguments of `FromPixels` for each picture, as a batch of one."""
    groups = [images] if depths is None else [images, depths]
    return [[np.ascontiguousarray(part[None]) for part in parts] for parts in zip(*groups, strict=True)]
