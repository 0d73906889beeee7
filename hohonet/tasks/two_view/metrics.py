"""The two-view metrics: the joint floor's overlap and depth, and the pose's errors."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import shapely

from hohonet.geometry.layout import Layout
from hohonet.geometry.polygons import iou
from hohonet.geometry.pose import Pose
from hohonet.tasks.summary import Metric, Summary

if TYPE_CHECKING:
    import pandas as pd

LOW, HIGH = 0.5, 0.9
# δ is a share of the pixels, so a coarse panorama gives it, and there are tens of thousands of pairs.
DEPTH_HEIGHT = 128


def pose_errors(estimate: Pose, truth: Pose) -> tuple[float, float]:
    """In degrees and in metres."""
    turn = math.remainder(estimate.angle - truth.angle, math.tau)
    return abs(math.degrees(turn)), math.hypot(estimate.x - truth.x, estimate.y - truth.y)


def score_floor(floor: np.ndarray, pose: Pose, truth: Layout, true_pose: Pose) -> tuple[float, float]:
    """2D IoU, and δ₁ of the empty room's depth, averaged over both cameras.

    Each room is seen from where its own pose puts the other camera. Both get the true ceiling, which is not predicted.
    """
    predicted, true = (
        np.stack([replace(truth, floor=seen).depth(DEPTH_HEIGHT) for seen in (ring, camera.inverse().apply(ring))])
        for ring, camera in ((floor, pose), (truth.floor, true_pose))
    )
    close = np.maximum(predicted / true, true / predicted) < 1.25
    return iou(shapely.make_valid(shapely.Polygon(floor)), truth.polygon), float(close.mean())


class TwoViewSummary(Summary):
    metrics = (
        Metric("iou_2d", "2D IoU", "%", higher_is_better=True),
        Metric("delta", "δ", higher_is_better=True),
        Metric("rotation_initial", "Initial rotation error", "°"),
        Metric("rotation", "Rotation error", "°"),
        Metric("translation_initial", "Initial translation error", "m"),
        Metric("translation", "Translation error", "m"),
    )
    protocols: ClassVar[dict[str, str]] = {
        "noisy-pose": "a pose off by up to 40° and 0.55 m an axis; two-view models refine it, single-view ones do not",
        "true-pose": "the true pose, which nothing refines",
        "registered": "the noisy pose, refined by registering a single-view model's two layouts",
        "noisy-pose-manhattan": "noisy-pose with each method's published post-processing",
        "true-pose-manhattan": "true-pose with each method's published post-processing",
    }

    def strata(self, scores: "pd.DataFrame") -> dict[str, "pd.Series"]:
        return {
            f"{name}-{level}": mask
            for name, share in (("covis", scores["covisibility"]), ("overlap", scores["overlap"]))
            for level, mask in (("high", share > HIGH), ("medium", share.between(LOW, HIGH)), ("low", share < LOW))
        }
