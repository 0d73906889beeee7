"""Several tasks on one network: each task's own objective, given the same augmented sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from hohonet.data.augment import Augmentation, Batch
from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture
from hohonet.tasks.depth.objective import DepthObjective
from hohonet.tasks.layout.objective import LayoutObjective
from hohonet.tasks.objective import LossWeights, Objective
from hohonet.tasks.semantic.objective import SemanticObjective

PARTS: dict[str, type[Objective]] = {"depth": DepthObjective, "semantic": SemanticObjective, "layout": LayoutObjective}


class JointObjective(Objective):
    """The sum of the tasks' losses, on the panoramas that have all their labels."""

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        super().__init__(config, augmentation)
        self.parts = [PARTS[task](config, augmentation) for task in config.tasks]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for part in self.parts for label in part.labels))

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        shared = set.intersection(*(set(part.items(cache, splits)) for part in self.parts))
        if not shared:
            raise HohonetError(f"no panorama of {cache.folder} has all of these labels: {', '.join(self.labels)}")
        return sorted(shared)

    def targets(self, record: Record, matrix: np.ndarray) -> dict[str, np.ndarray]:
        return {name: value for part in self.parts for name, value in part.targets(record, matrix).items()}

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        return {name: loss for part in self.parts for name, loss in part.losses(outputs, batch).items()}

    def recipe_losses(self, outputs: dict[str, Tensor], batch: Batch, recipe: LossWeights) -> dict[str, Tensor]:
        return {name: loss for part in self.parts for name, loss in part.recipe_losses(outputs, batch, recipe).items()}
