import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hohonet.architectures.atlantanet.network import AtlantaNetConfig
from hohonet.data.augment import Batch
from hohonet.geometry.layout import Layout
from hohonet.tasks.layout.objective import LayoutObjective


class AtlantaNetObjective(LayoutObjective):
    """Cross-entropy on the room's mask in both views."""

    config: AtlantaNetConfig

    def layout_targets(self, layout: Layout) -> dict[str, np.ndarray]:
        planes = (layout.ceiling_above_camera, layout.camera_height)
        return {"plans": np.stack([self.config.view.mask(layout.floor / plane) for plane in planes])}

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        return {"plans": binary_cross_entropy_with_logits(outputs["plans"], batch["plans"])}
