import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss

from hohonet.architectures.dulanet.network import DuLaNetConfig
from hohonet.data.augment import Batch
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.tasks.layout.objective import LayoutObjective

HEIGHT_WEIGHT = 0.5


class DuLaNetObjective(LayoutObjective):
    """Cross-entropy on both masks, and L1 on the height. A pixel on an edge is taught its covered share."""

    config: DuLaNetConfig

    def layout_targets(self, layout: Layout) -> dict[str, np.ndarray]:
        height = self.config.height
        ceiling, floor = sphere.latitude_to_row(-layout.boundary(2 * height), height).astype(np.float32)
        rows = np.arange(height, dtype=np.float32)[:, None]
        return {
            "surfaces": (np.maximum(ceiling - rows, rows - floor) + 0.5).clip(0, 1)[None],
            "plan": self.config.view.mask(layout.floor / layout.ceiling_above_camera)[None],
            "height": np.array([layout.height]),
        }

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        masks = {name: binary_cross_entropy_with_logits(outputs[name], batch[name]) for name in ("surfaces", "plan")}
        return masks | {"height": HEIGHT_WEIGHT * l1_loss(outputs["height"], batch["height"])}
