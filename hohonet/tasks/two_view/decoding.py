"""From two panoramas and a rough pose to one floor plan: by a two-view network, or by merging two single rooms."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hohonet import plugins
from hohonet.data.augment import network_input, unit_image
from hohonet.devices import cudnn_kernels
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.alignment import TooFewLines, estimate_alignment
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.registration import merge_layouts, register
from hohonet.models.network import Architecture, Network
from hohonet.tasks.scorer import Outputs, each_sample
from hohonet.tasks.two_view.pairs import pose_vector

# Where a network finds no floor, only the ground under the anchor is certain. In camera heights.
FOOTPRINT = 0.25 * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])


@dataclass(frozen=True, eq=False)
class Merged:
    """The joint `floor` (N, 2), and the other camera's pose before and after refinement: metres, around the anchor."""

    floor: np.ndarray
    rough: Pose
    pose: Pose


class TwoViewDecoder(ABC):
    """Turns a two-view network's outputs for one pair into a floor plan. Each such method defines a subclass.

    Its network is called as `model(anchor, other, pose, refine)`, with two batches (B, 3, H, 2H) and the other camera's
    rough pose (B, 3) as `pose_vector` gives it. Among its outputs is `pose`, in the same form, refined if `refine`.
    """

    def __init__(self, config: Architecture) -> None:
        self.config = config

    @abstractmethod
    def floor(self, outputs: Outputs, yaw: float | None) -> np.ndarray:
        """(N, 2) the joint floor around the anchor, in camera heights. `yaw` is its `vanishing_angle`."""

    def decode(self, outputs: Outputs, rough: Pose, camera_height: float, yaw: float | None) -> Merged:
        """The floor and the pose in metres, from the outputs that the network gave for this `rough` pose."""
        x, y, angle = (outputs["pose"] - pose_vector(rough, camera_height)).tolist()
        pose = Pose(rough.x + x * camera_height, rough.y + y * camera_height, rough.angle + angle)
        return Merged(self.floor(outputs, yaw) * camera_height, rough, pose)


def pair_decoder_module(config: Architecture) -> str:
    """The module with a two-view method's decoder."""
    if not (own := config.own_module("decoding", TwoViewDecoder)):
        raise HohonetError(f"two_view has no default decoding, so {config.name} must define its own TwoViewDecoder")
    return own


def make_pair_decoder(config: Architecture) -> TwoViewDecoder:
    """A two-view method's decoder."""
    return plugins.subclass_in(pair_decoder_module(config), TwoViewDecoder)(config)


def run_on_pairs(
    model: Network,
    images: Sequence[tuple[np.ndarray, np.ndarray]],
    rough: Sequence[Pose],
    camera_heights: Sequence[float],
    device: torch.device,
    *,
    refine: bool = True,
) -> list[Outputs]:
    """A two-view network's outputs for each pair of (H, 2H, 3) uint8 pictures, with no batch axis."""
    views = [
        network_input(unit_image(torch.from_numpy(np.stack(view)).to(device))) for view in zip(*images, strict=True)
    ]
    poses = torch.from_numpy(np.stack(list(map(pose_vector, rough, camera_heights)))).to(device)
    with torch.inference_mode(), cudnn_kernels(device):
        return each_sample(model(*views, poses, refine), len(images))


def vanishing_angle(image: np.ndarray) -> float | None:
    """The longitude of one of the room's axes, if the panorama shows them."""
    try:
        return float(sphere.longitude_of(estimate_alignment(image)[1]))
    except TooFewLines:
        return None


def merge_rooms(anchor: Layout, other: Layout, rough: Pose, *, refine: bool) -> Merged:
    """The union of two single-view rooms, which must have the scale of the pose."""
    pose = register(anchor, other, rough) if refine else rough
    return Merged(merge_layouts(anchor, other, pose).floor, rough, pose)
