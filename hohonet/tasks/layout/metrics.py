"""Layout metrics: 2D and 3D IoU, and the error of the empty room's depth, as the published tables compute them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hohonet.errors import HohonetError
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout
from hohonet.tasks.summary import Metric, Summary

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class LayoutScore:
    """IoUs and δ₁ are shares. RMSE and δ₁ compare the depth of the two empty rooms at 512x1024."""

    iou_2d: float
    iou_3d: float
    rmse: float
    delta_1: float


def score_layout(prediction: Layout, truth: Layout) -> LayoutScore:
    """Both rooms are first put at one camera height, 1.6 m. A prediction that crosses itself has no IoU."""
    prediction, truth = prediction.at_camera_height(), truth.at_camera_height()
    predicted, true = prediction.polygon, truth.polygon
    if not true.is_valid:
        raise HohonetError("the true layout's walls cross each other, so it cannot be scored")
    shared_area = predicted.intersection(true).area if predicted.is_valid else 0.0
    shared_volume = shared_area * min(prediction.height, truth.height)
    return LayoutScore(
        shared_area / (predicted.area + true.area - shared_area),
        shared_volume / (predicted.area * prediction.height + true.area * truth.height - shared_volume),
        *compare_depth(prediction, truth),
    )


def compare_depth(prediction: Layout, truth: Layout) -> tuple[float, float]:
    """RMSE and δ₁ of the empty rooms' depth."""
    predicted, true = prediction.depth(CORNER_FILE_HEIGHT), truth.depth(CORNER_FILE_HEIGHT)
    close = np.count_nonzero((predicted < 1.25 * true) & (true < 1.25 * predicted))
    predicted -= true
    return float(np.sqrt(np.square(predicted, out=predicted).mean())), close / true.size


class LayoutSummary(Summary):
    metrics = (
        Metric("iou_3d", "3D IoU", "%", higher_is_better=True),
        Metric("iou_2d", "2D IoU", "%", higher_is_better=True),
        Metric("rmse", "RMSE", "m"),
        Metric("delta_1", "δ₁", higher_is_better=True),
    )
    protocols: ClassVar[dict[str, str]] = {
        "fitted": "straight walls on the room's own axes; slanted walls and occlusion edges are kept",
        "manhattan": "each method's published post-processing, which expects an aligned panorama",
        "raw": "the network's output as it stands, with no post-processing",
    }

    def strata(self, scores: "pd.DataFrame") -> dict[str, "pd.Series"]:
        corners = scores["corners"]
        even = {f"{count} corners": corners == count for count in (4, 6, 8)}
        return even | {"10+ corners": (corners >= 10) & (corners % 2 == 0), "odd corners": corners % 2 == 1}
