"""What the evaluator needs of a task: cases, predictions and their scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from hohonet import plugins
from hohonet.data.augment import network_input, unit_image
from hohonet.data.cache import Cache
from hohonet.devices import cudnn_kernels
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture, Network
from hohonet.tasks import task_module

Outputs = dict[str, np.ndarray]

SAVED = "saved"  # the name of what stands in for a network when predictions come from files


class Scorer(ABC):
    """Runs a network on a task's cases, and scores its predictions. By default a case is one `Record`."""

    label: ClassVar[str]  # the field of `Record` that is its truth
    can_align: ClassVar[bool] = False
    align = False  # whether each picture is levelled before the network sees it

    def __init__(self, model: Network, device: torch.device) -> None:
        self.model = model
        self.device = device
        self.labels = [self.label, "depth"] if model.config.input == "rgbd" else [self.label]

    @classmethod
    def accepts(cls, config: Architecture) -> bool:
        """Whether this task can score such a network."""
        return cls.label in config.tasks

    @classmethod
    def check(cls, config: Architecture, protocols: Sequence[str], align: bool) -> None:
        """Refuse what cannot be scored, before any time is spent on it."""
        if not cls.accepts(config):
            raise HohonetError(f"this model predicts {' and '.join(config.tasks)}, not {cls.label}")
        if align and (not cls.can_align or config.name == SAVED):
            raise HohonetError("alignment can be put in front of a depth network only")

    @classmethod
    def modules_used(cls, config: Architecture) -> list[str]:
        """The modules that scoring this network picks by name."""
        return [cls.__module__]

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        """One small value per case, from which `load` can read it."""
        return cache.select(splits, having=self.labels).tolist()

    def load(self, cache: Cache, item: Any) -> Any:
        """The case, at the network's height."""
        return cache.read(item, self.model.config.height, self.labels)

    def identify(self, case: Any) -> dict[str, Any]:
        """The columns that say which case a row of scores is about."""
        return {"id": case.id, "house": case.house, "room": case.room}

    def run(self, cases: Sequence[Any]) -> Sequence[Any]:
        """The network's outputs for each case."""
        depths = [case.depth for case in cases] if self.model.config.input == "rgbd" else None
        return run_network(self.model, [case.image for case in cases], depths, self.device)

    @abstractmethod
    def decode(self, case: Any, outputs: Any, protocol: str) -> Any:
        """The prediction that the outputs give under a protocol."""

    @abstractmethod
    def score(self, case: Any, prediction: Any, protocol: str) -> dict[str, Any]:
        """The case's row of scores."""


def run_network(
    model: Network, images: Sequence[np.ndarray], depths: Sequence[np.ndarray] | None, device: torch.device
) -> list[Outputs]:
    """Each picture's outputs, as float32 arrays with no batch axis."""
    image = unit_image(torch.from_numpy(np.stack(images)).to(device))
    depth = None if depths is None else torch.from_numpy(np.stack(depths)).to(device)[:, None]
    with torch.inference_mode(), cudnn_kernels(device):
        return each_sample(model(network_input(image, depth)), len(images))


def each_sample(outputs: dict[str, torch.Tensor], count: int) -> list[Outputs]:
    """A batch's outputs, parted into those of its `count` samples."""
    arrays = {name: value.float().cpu().numpy() for name, value in outputs.items()}
    return [{name: value[index] for name, value in arrays.items()} for index in range(count)]


def scorer_class(task: str) -> type[Scorer]:
    """The task's scorer."""
    return plugins.subclass_in(task_module(task, "scoring"), Scorer)
