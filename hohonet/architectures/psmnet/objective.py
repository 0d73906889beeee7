"""How PSMNet is trained: L1 on the pose, and cross-entropy on each panorama's floor and on the joint one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, l1_loss, mse_loss

from hohonet.architectures.psmnet.network import PSMNetConfig
from hohonet.architectures.psmnet.pose import Candidates
from hohonet.data.augment import Augmentation, Batch
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.geometry.polygons import edge_facings, room_yaw
from hohonet.tasks.two_view.pairs import TwoViewObjective

# The search head's own losses would otherwise drown the floors', with which they share encoders.
MATCH_WEIGHT, AXES_WEIGHT = 0.1, 0.2


class PSMNetObjective(TwoViewObjective):
    config: PSMNetConfig

    def __init__(self, config: PSMNetConfig, augmentation: Augmentation) -> None:
        super().__init__(config, augmentation)
        self.candidates = Candidates(config.view)

    def pair_targets(self, layouts: Sequence[Layout], joint: np.ndarray) -> dict[str, Any]:
        height = self.config.height
        return {
            "joint": self.config.view.mask(joint)[None],
            "floor_row": [sphere.latitude_to_row(-layout.boundary(2 * height)[1], height) for layout in layouts],
            "yaw": room_yaw(*edge_facings(layouts[0].floor)),
        }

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
