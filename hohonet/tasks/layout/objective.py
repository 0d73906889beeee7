"""How a layout is trained by default: per-column boundaries and corners."""

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss

from hohonet.data.augment import Augmentation, Batch, move_layout
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout, visible_corners
from hohonet.models.network import Architecture
from hohonet.tasks.objective import Objective

# Per column of a 1024-wide panorama.
CORNER_DECAY = 0.96


def corner_signal(layout: Layout, width: int) -> np.ndarray:
    """(W,) 1 at each visible corner, and falling away with the angle from it."""
    corners = sphere.longitude_of(layout.floor[visible_corners(layout)])
    apart = np.abs(corners[:, None] - sphere.longitudes(width))
    angle = np.minimum(apart, 2 * np.pi - apart).min(axis=0)
    return CORNER_DECAY ** (angle * CORNER_FILE_HEIGHT / np.pi)


class LayoutObjective(Objective):
    """L1 on the two boundaries (B, 2, W), and cross-entropy on each column's nearness to a corner (B, 1, W)."""

    label = "layout"

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        if augmentation.tilt:
            raise HohonetError("a layout needs an upright panorama, so augment.tilt must be 0")
        super().__init__(config, augmentation)

    def targets(self, record: Record, matrix: np.ndarray) -> dict[str, np.ndarray]:
        assert record.layout is not None
        targets = self.layout_targets(move_layout(record.layout, matrix).at_camera_height())
        return {name: np.asarray(value, np.float32) for name, value in targets.items()}

    def layout_targets(self, layout: Layout) -> dict[str, np.ndarray]:
        """One sample's targets, from the augmented room with its camera at the assumed height."""
        width = 2 * self.config.height
        return {"boundary": layout.boundary(width), "corner": corner_signal(layout, width)[None]}

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        return {
            "boundary": l1_loss(outputs["boundary"], batch["boundary"]),
            "corner": binary_cross_entropy_with_logits(outputs["corner"], batch["corner"]),
        }
