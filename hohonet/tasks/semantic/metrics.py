"""Semantic metrics, from one confusion matrix pooled over all pixels."""

import math
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hohonet.data.classes import CLASSES, UNLABELLED
from hohonet.tasks.summary import Metric, Summary

if TYPE_CHECKING:
    import pandas as pd


def confusion_matrix(prediction: np.ndarray, truth: np.ndarray, classes: int = len(CLASSES)) -> np.ndarray:
    """(true class, predicted class) pixel counts."""
    labelled = truth != UNLABELLED
    cells = truth[labelled].astype(np.int64) * classes + prediction[labelled]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


class SemanticSummary(Summary):
    metrics = (Metric("miou", "mIoU", "%", higher_is_better=True), Metric("macc", "mAcc", "%", higher_is_better=True))
    protocols: ClassVar[dict[str, str]] = {
        "pooled": "one confusion matrix over all labelled pixels that are not blank in the input; "
        "classes absent from the truth are left out of the means"
    }

    def statistics(self, scores: "pd.DataFrame") -> np.ndarray:
        counts = np.stack(scores["confusion"].tolist())
        return np.where(counts.any(axis=1, keepdims=True), counts, np.nan)

    def values(self, totals: np.ndarray) -> np.ndarray:
        classes = math.isqrt(totals.shape[-1])
        confusion = totals.reshape(*totals.shape[:-1], classes, classes)
        right, true, predicted = confusion.diagonal(0, -2, -1), confusion.sum(-1), confusion.sum(-2)
        per_class = np.stack([right / np.maximum(true + predicted - right, 1), right / np.maximum(true, 1)], axis=-2)
        return per_class.sum(-1) / (true > 0).sum(-1, keepdims=True)
