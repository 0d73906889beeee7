"""What the trainer needs of a task: samples, targets and a loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from hohonet import plugins, ranks
from hohonet.data.augment import Augmentation, Batch, network_input
from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.models.network import Architecture, Network
from hohonet.tasks import TASKS, task_module


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Multiplying by the mask is quicker than indexing with it, and makes a GPU wait for nothing.

    Processes that share a batch divide by their mean count, so that their mean loss is that of the whole batch.
    """
    return (values * mask).sum() / ranks.mean(mask.sum()).clamp(min=1 / ranks.count())


class Objective(ABC):
    """The defaults suit a task with one panorama per sample."""

    label: ClassVar[str]  # the field of `Record` that it learns
    tables: ClassVar[tuple[str, ...]] = ()  # what it reads of a cache, beside its panoramas

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        self.config = config
        self.augmentation = augmentation

    @property
    def labels(self) -> list[str]:
        return [self.label, "depth"] if self.config.input == "rgbd" else [self.label]

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        """One small value per sample, from which `sample` can load it."""
        return cache.select(splits, having=self.labels).tolist()

    def sample(self, cache: Cache, item: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Runs in a loader: stored pixels, the drawn augmentation, and targets that are not pixels."""
        record = cache.read(item, self.config.height, self.labels)
        matrix = self.augmentation.draw_matrix(rng, 2 * self.config.height, record.layout)
        drawn = {"inverse": np.linalg.inv(matrix), "gamma": self.augmentation.draw_gamma(rng)}
        sample = {"image": record.image} | {name: np.asarray(value, np.float32) for name, value in drawn.items()}
        sample |= {} if record.depth is None else {"depth": record.depth[None]}
        sample |= {} if record.semantic is None else {"semantic": record.semantic}
        return sample | self.targets(record, matrix)

    def targets(self, record: Record, matrix: np.ndarray) -> dict[str, np.ndarray]:
        """Targets of the scene as `matrix` has moved it."""
        return {}

    def augment(self, batch: Batch) -> Batch:
        """Runs on the training device, in float32. Adds the network's `input`."""
        batch = self.augmentation.apply(batch)
        return batch | {"input": network_input(batch["image"], batch["depth"] if self.config.input == "rgbd" else None)}

    def forward(self, model: Network, batch: Batch) -> dict[str, Tensor]:
        """Runs in mixed precision."""
        return model(batch["input"])

    @abstractmethod
    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        """Named scalars; the trainer minimises their sum."""


def objective_module(config: Architecture) -> str:
    if own := config.own_module("objective"):  # a network may bring one objective for all of its tasks
        return own
    if len(config.tasks) > 1:
        return f"{TASKS}.joint"
    return task_module(config.tasks[0], "objective")


def make_objective(config: Architecture, augmentation: Augmentation) -> Objective:
    return plugins.subclass_in(objective_module(config), Objective)(config, augmentation)
