"""From two panoramas and a rough pose to one floor plan: by PSMNet, or by merging a layout network's two rooms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit

from hohonet.architectures.psmnet.decoding import mostly_manhattan
from hohonet.architectures.psmnet.network import PSMNetConfig
from hohonet.data.augment import network_input, unit_image
from hohonet.devices import cudnn_kernels
from hohonet.geometry import sphere
from hohonet.geometry.alignment import TooFewLines, estimate_alignment
from hohonet.geometry.layout import Layout
from hohonet.geometry.outlines import simplify_outline, trace_regions
from hohonet.geometry.pose import Pose
from hohonet.geometry.registration import merge_layouts, register
from hohonet.models.network import Network
from hohonet.tasks.two_view.pairs import pose_vector

# Where a network finds no floor, only the ground under the anchor is certain. In camera heights.
FOOTPRINT = 0.25 * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])


@dataclass(frozen=True, eq=False)
class Merged:
    """The joint `floor` (N, 2), and the other camera's pose before and after refinement: metres, around the anchor."""

    floor: np.ndarray
    rough: Pose
    pose: Pose


@dataclass(frozen=True, eq=False)
class JointMask:
    """PSMNet's answer for one pair."""

    logits: np.ndarray
    rough: Pose
    pose: Pose
    camera_height: float
    config: PSMNetConfig

    def decode(self, yaw: float | None) -> Merged:
        """`yaw` is the anchor's vanishing angle; without one, the outline's own axes are used."""
        regions = trace_regions(self.logits, float(logit(self.config.threshold)), self.config.view)
        outline = simplify_outline(regions[0]) if regions else FOOTPRINT
        return Merged(mostly_manhattan(outline, yaw) * self.camera_height, self.rough, self.pose)


def run_psmnet(
    model: Network,
    images: Sequence[tuple[np.ndarray, np.ndarray]],
    rough: Sequence[Pose],
    camera_heights: Sequence[float],
    device: torch.device,
    *,
    refine: bool = True,
) -> list[JointMask]:
    assert isinstance(model.config, PSMNetConfig)
    views = [
        network_input(unit_image(torch.from_numpy(np.stack(view)).to(device))) for view in zip(*images, strict=True)
    ]
    poses = torch.from_numpy(np.stack(list(map(pose_vector, rough, camera_heights)))).to(device)
    with torch.inference_mode(), cudnn_kernels(device):
        outputs = model(*views, poses, refine)
    masks, corrections = outputs["joint"][:, 0].cpu().numpy(), (outputs["pose"] - poses).tolist()
    return [
        JointMask(mask, pose, Pose(pose.x + x * scale, pose.y + y * scale, pose.angle + angle), scale, model.config)
        for mask, (x, y, angle), pose, scale in zip(masks, corrections, rough, camera_heights, strict=True)
    ]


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
