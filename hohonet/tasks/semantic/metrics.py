"""Semantic metrics, from one confusion matrix pooled over all pixels."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.tasks.summary import Estimate, Metric, Summary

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
    classes: Sequence[str] = CLASSES

    def estimates(self, scores: "pd.DataFrame") -> Iterator[Estimate]:
        """Scores on a user's own classes carry their names."""
        self.classes = scores["classes"].iloc[0] if "classes" in scores else CLASSES
        return super().estimates(scores)

    def stratum_names(self) -> list[str]:
        return [*super().stratum_names(), *CLASSES]

    def statistics(self, scores: "pd.DataFrame") -> np.ndarray:
        counts = np.stack(scores["confusion"].tolist())
        return np.where(counts.any(axis=1, keepdims=True), counts, np.nan)

    def values(self, totals: np.ndarray) -> np.ndarray:
        per_class = _per_class(totals)
        return np.nansum(per_class, axis=-2) / (~np.isnan(per_class)).sum(axis=-2)

    def parts(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.classes, np.moveaxis(_per_class(totals), -2, 0), strict=True))


def _per_class(totals: np.ndarray) -> np.ndarray:
    """(..., classes, 2) IoU and recall; NaN for a class that is absent from the truth."""
    classes = math.isqrt(totals.shape[-1])
    confusion = totals.reshape(*totals.shape[:-1], classes, classes)
    right, true, predicted = confusion.diagonal(0, -2, -1), confusion.sum(-1), confusion.sum(-2)
    true = np.where(true > 0, true, np.nan)
    return np.stack([right / (true + predicted - right), right / true], axis=-1)
