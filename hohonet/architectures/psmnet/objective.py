"""How PSMNet is trained: L1 on the pose, and cross-entropy on each panorama's floor and on the joint one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, l1_loss, mse_loss

from hohonet.architectures.psmnet.network import PSMNetConfig
from hohonet.architectures.psmnet.pose import Candidates
from hohonet.data.augment import Augmentation, Batch, move_layout
from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.polygons import edge_facings, room_yaw
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import orientation
from hohonet.models.network import Network
from hohonet.tasks.objective import Objective
from hohonet.tasks.two_view.pairs import Pair, add_noise, list_pairs, pose_vector

# The search head's own losses would otherwise drown the floors', with which they share encoders.
MATCH_WEIGHT, AXES_WEIGHT = 0.1, 0.2
PER_VIEW = ("image", "inverse", "gamma")


class TwoViewObjective(Objective):
    label = "layout"
    tables = ("pairs",)
    config: PSMNetConfig

    def __init__(self, config: PSMNetConfig, augmentation: Augmentation) -> None:
        if augmentation.tilt:
            raise HohonetError("a floor view needs an upright panorama, so augment.tilt must be 0")
        super().__init__(config, augmentation)
        self.candidates = Candidates(config.view)
        self.roll = Augmentation(roll=augmentation.roll)

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        return list_pairs(cache, splits, self.labels)

    def sample(self, cache: Cache, item: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Either panorama may be the anchor. The room is flipped and stretched as one; each camera turns alone."""
        height = self.config.height
        pair = Pair.of(item, *(cache.read(position, height, self.labels) for position in (item.a, item.b)))
        if rng.random() < 0.5:
            back = pair.pose.inverse()
            pair = replace(pair, anchor=pair.other, other=pair.anchor, pose=back, joint=back.apply(pair.joint))
        matrix = self.augmentation.draw_matrix(rng, 2 * height, pair.layouts[0])
        roll = self.roll.draw_matrix(rng, 2 * height)
        angle = np.sign(np.linalg.det(matrix)) * pair.pose.angle + np.arctan2(roll[1, 0], roll[0, 0])
        x, y = matrix[:2, :2] @ (pair.pose.x, pair.pose.y)
        pose = Pose(x, y, angle)
        matrices = np.stack([matrix, orientation(yaw=-angle) @ matrix @ orientation(yaw=pair.pose.angle)])
        layouts = [move_layout(layout, moved) for layout, moved in zip(pair.layouts, matrices, strict=True)]
        values = {
            "inverse": np.linalg.inv(matrices),
            "gamma": [self.augmentation.draw_gamma(rng) for _ in layouts],
            "pose": pose_vector(pose, pair.camera_height),
            "rough": pose_vector(add_noise(pose, rng), pair.camera_height),
            "joint": self.config.view.mask(pair.joint @ matrix[:2, :2].T / pair.camera_height)[None],
            "floor_row": [sphere.latitude_to_row(-layout.boundary(2 * height)[1], height) for layout in layouts],
            "yaw": room_yaw(*edge_facings(layouts[0].floor)),
        }
        images = {"image": np.stack([pair.anchor.image, pair.other.image])}
        return images | {name: np.asarray(value, np.float32) for name, value in values.items()}

    def augment(self, batch: Batch) -> Batch:
        """`input` holds the anchors, then the other views."""
        return super().augment(batch | {name: torch.cat(batch[name].unbind(1)) for name in PER_VIEW})

    def forward(self, model: Network, batch: Batch) -> dict[str, Tensor]:
        return model(*batch["input"].chunk(2), batch["rough"])

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        rows = torch.arange(self.config.height, device=batch["pose"].device)[:, None]
        floors = (rows + 0.5 - batch["floor_row"][:, :, None]).clamp(0, 1)
        losses = {
            "translation": l1_loss(outputs["pose"][:, :2], batch["pose"][:, :2]),
            "rotation": l1_loss(outputs["pose"][:, 2], batch["pose"][:, 2]),
            "floors": 2 * binary_cross_entropy_with_logits(outputs["floors"], floors),
            "joint": binary_cross_entropy_with_logits(outputs["joint"], batch["joint"]),
        }
        return losses | (self._search_losses(outputs, batch) if self.config.pose_head == "search" else {})

    def _search_losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        correction = batch["pose"] - batch["rough"]
        walls = -4 * torch.stack([batch["yaw"], batch["yaw"] + batch["pose"][:, 2]], dim=1)
        return {
            "match": MATCH_WEIGHT * cross_entropy(outputs["match"], self.candidates.shares(correction)),
            "axes": AXES_WEIGHT * mse_loss(outputs["axes"], torch.stack([walls.cos(), walls.sin()], dim=-1)),
        }
