"""What the trainer needs of a task or a method: samples, targets and a loss, or else a fit in closed form."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
from torch import Tensor

from hohonet import plugins, ranks
from hohonet.data.augment import Augmentation, Batch, network_input
from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture, Network
from hohonet.tasks import TASKS, task_module


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `values` where `mask`, of the same shape, is true; 0 if it is nowhere.

    Multiplying by the mask is quicker than indexing with it, and makes a GPU wait for nothing. Processes that share
    a batch divide by their mean count, so that their mean loss is that of the whole batch.

    >>> masked_mean(Tensor([1, 3, 50]), Tensor([1, 1, 0]).bool())
    tensor(2.)
    """
    return (values * mask).sum() / ranks.mean(mask.sum()).clamp(min=1 / ranks.count())


class LossWeights(Protocol):
    """What an objective reads of a training's recipe."""

    @property
    def gradient_loss(self) -> float: ...


class Objective(ABC):
    """Makes a training's samples, and gives the losses of a network's outputs on a batch of them.

    The defaults suit one panorama per sample. A method's own objective extends its task's.
    """

    label: ClassVar[str]  # the field of `Record` that it learns
    tables: ClassVar[tuple[str, ...]] = ()  # what it reads of a cache, beside its panoramas

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        self.config = config
        self.augmentation = augmentation

    @property
    def labels(self) -> list[str]:
        """The fields of `Record` that a sample needs."""
        return [self.label, "depth"] if self.config.input == "rgbd" else [self.label]

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        """One small value per sample, from which `sample` can load it."""
        return cache.select(splits, having=self.labels).tolist()

    def sample(self, cache: Cache, item: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """One sample: its `image` (H, 2H, 3) and label maps as stored, the drawn augmentation, and its `targets`."""
        record = cache.read(item, self.config.height, self.labels)
        matrix = self.augmentation.draw_matrix(rng, 2 * self.config.height, record.layout)
        drawn = {"inverse": np.linalg.inv(matrix), "gamma": self.augmentation.draw_gamma(rng)}
        sample = {"image": record.image} | {name: np.asarray(value, np.float32) for name, value in drawn.items()}
        sample |= {} if record.depth is None else {"depth": record.depth[None]}
        sample |= {} if record.semantic is None else {"semantic": record.semantic}
        return sample | self.targets(record, matrix)

    def targets(self, record: Record, matrix: np.ndarray) -> dict[str, np.ndarray]:
        """The targets that are not pixels, for the scene as the augmentation's `matrix` (3, 3) has moved it."""
        return {}

    def augment(self, batch: Batch) -> Batch:
        """The batch augmented, with the network's `input` (B, C, H, 2H). It runs on the device, in float32."""
        batch = self.augmentation.apply(batch)
        return batch | {"input": network_input(batch["image"], batch["depth"] if self.config.input == "rgbd" else None)}

    def forward(self, model: Network, batch: Batch) -> dict[str, Tensor]:
        """The network's outputs for a batch. It runs in mixed precision."""
        return model(batch["input"])

    @abstractmethod
    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        """The losses, as named scalars. The trainer minimises their sum."""

    def recipe_losses(self, outputs: dict[str, Tensor], batch: Batch, recipe: LossWeights) -> dict[str, Tensor]:
        """Further losses that the recipe switches on, already weighted."""
        return {}


class Baseline(Network, ABC):
    """The network of a method that declares `is_baseline`. It takes no training steps."""

    @abstractmethod
    def fit(self, cache: Cache, splits: Sequence[str]) -> None:
        """Set its state from the splits' panoramas that have its tasks' labels."""


def objective_module(config: Architecture) -> str:
    """The module with the method's own objective, which serves all of its tasks, or else with the tasks' default."""
    if own := config.own_module("objective", Objective):
        return own
    if len(config.tasks) > 1:
        return f"{TASKS}.joint"
    task, _, part = task_module(config.tasks[0], "objective").rpartition(".")
    if not (default := plugins.part_of(task, part)):
        raise HohonetError(f"{config.tasks[0]} has no default loss, so {config.name} must define its own Objective")
    return default


def make_objective(config: Architecture, augmentation: Augmentation) -> Objective:
    """The objective that trains this method."""
    objective = plugins.subclass_in(objective_module(config), Objective)(config, augmentation)
    if len(config.tasks) > 1 and (untrained := [task for task in config.tasks if task not in objective.labels]):
        raise HohonetError(f"the Objective of {config.name} does not train {untrained[0]}; extend JointObjective")
    return objective
