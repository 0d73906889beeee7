"""The image-blind baseline: one answer for every picture. A model has learnt to see only as far as it beats this."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from hohonet.data.cache import Cache, evenly
from hohonet.models.network import Architecture
from hohonet.tasks.objective import Baseline

# A median needs all its values at once. This many depth maps of 512x1024 take 1 GB.
MAX_DEPTH_MAPS = 500


class BlindConfig(Architecture):
    title = "Image-blind"
    is_baseline = True

    name: str = "blind"
    tasks: tuple[Literal["depth", "semantic", "layout"], ...] = Field(min_length=1, max_length=1)

    def build(self) -> "Blind":
        return Blind(self)


class Blind(Baseline):
    answer: Tensor

    def __init__(self, config: BlindConfig) -> None:
        super().__init__(config)
        (self.task,) = config.tasks
        self.classes = config.classes
        self.register_buffer("answer", torch.zeros(2 if self.task == "layout" else config.height, 2 * config.height))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        answer = self.answer.expand(len(x), -1, -1)
        if self.task == "layout":
            return {"boundary": answer, "corner": torch.full_like(answer[:, :1], -20.0)}
        if self.task == "semantic":
            return {"semantic": (answer[:, None] == torch.arange(self.classes, device=x.device)[:, None, None]).float()}
        return {"depth": answer[:, None]}

    def fit(self, cache: Cache, splits: Sequence[str]) -> None:
        """The median depth or the commonest class per pixel, or the median boundary per column."""
        positions, height = cache.select(splits, having=[self.task]), self.config.height
        if self.task == "depth":
            positions = evenly(positions, MAX_DEPTH_MAPS)
        labels = (getattr(cache.read(position, height, [self.task]), self.task) for position in positions)
        if self.task == "depth":
            answer = _median_depth(np.stack(list(labels)))
        elif self.task == "semantic":
            answer = _commonest(labels, self.classes)
        else:
            answer = np.median([layout.boundary(2 * height).astype(np.float32) for layout in labels], axis=0)
        self.answer.copy_(torch.from_numpy(answer))


def _median_depth(depths: np.ndarray) -> np.ndarray:
    depths[depths <= 0] = np.nan
    median = torch.stack([row.nanmedian(dim=0).values for row in torch.from_numpy(depths).unbind(1)])
    return median.nan_to_num(median.nanmedian().item()).numpy()


def _commonest(label_maps: Iterable[np.ndarray], classes: int) -> np.ndarray:
    each_class = np.arange(classes, dtype=np.uint8)[:, None, None]
    return np.argmax(sum((labels == each_class).astype(np.int32) for labels in label_maps), axis=0)
