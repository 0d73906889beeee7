"""Fitting the image-blind baseline to a training set."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from hohonet.data.cache import Cache, evenly
from hohonet.models.architectures.blind import Blind

# A median needs all its values at once. This many depth maps of 512x1024 take 1 GB.
MAX_DEPTH_MAPS = 500


def fit_blind(model: Blind, cache: Cache, splits: Sequence[str]) -> Blind:
    """The median depth or the commonest class per pixel, or the median boundary per column."""
    positions, height = cache.select(splits, having=[model.task]), model.config.height
    if model.task == "depth":
        positions = evenly(positions, MAX_DEPTH_MAPS)
    labels = (getattr(cache.read(position, height, [model.task]), model.task) for position in positions)
    if model.task == "depth":
        answer = _median_depth(np.stack(list(labels)))
    elif model.task == "semantic":
        answer = _commonest(labels, model.classes)
    else:
        answer = np.median([layout.boundary(2 * height).astype(np.float32) for layout in labels], axis=0)
    model.answer.copy_(torch.from_numpy(answer))
    return model.eval()


def _median_depth(depths: np.ndarray) -> np.ndarray:
    depths[depths <= 0] = np.nan
    median = torch.stack([row.nanmedian(dim=0).values for row in torch.from_numpy(depths).unbind(1)])
    return median.nan_to_num(median.nanmedian().item()).numpy()


def _commonest(label_maps: Iterable[np.ndarray], classes: int) -> np.ndarray:
    each_class = np.arange(classes, dtype=np.uint8)[:, None, None]
    return np.argmax(sum((labels == each_class).astype(np.int32) for labels in label_maps), axis=0)
