import numpy as np
from torch import Tensor

from hohonet.architectures.horizonnet.network import COLUMNS_PER_STEP
from hohonet.data.augment import Batch
from hohonet.geometry.layout import Layout
from hohonet.tasks.layout.objective import LayoutObjective

# A boundary on the horizon would put its wall endlessly far away.
MIN_SINE = 1e-3


class LED2NetObjective(LayoutObjective):
    """L1 on the distance to the walls, as the ceiling boundary gives it and as the floor boundary does."""

    def layout_targets(self, layout: Layout) -> dict[str, np.ndarray]:
        floor = layout.boundary(2 * self.config.height // COLUMNS_PER_STEP)[1]
        planes = np.array([[layout.ceiling_above_camera], [layout.camera_height]])
        return {"distance": layout.camera_height / np.tan(floor)[None], "planes": planes}

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        angle = outputs["coarse_boundary"].abs()
        # With the sine held constant, a far wall pulls on its angle no harder than a near one.
        distance = batch["planes"] * angle.cos() / angle.detach().sin().clamp(min=MIN_SINE)
        ceiling, floor = (distance - batch["distance"]).abs().mean(dim=(0, 2))
        return {"ceiling": ceiling, "floor": floor}
