"""Depth metrics. Conventions move them by a third on the same predictions, so every score names its protocol."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hohonet.errors import HohonetError
from hohonet.tasks.summary import Metric, Summary


@dataclass(frozen=True)
class DepthProtocol:
    meaning: str
    nearest: float = 0.01
    farthest: float = 10.0
    drops_far: bool = False
    skips_validation: bool = False
    matches_median: bool = False
    pitch: int = 0
    roll: int = 0


PROTOCOLS = {
    "clip-10m": DepthProtocol("both maps clamped to [0.01, 10] m; no median alignment, no pole mask"),
    "unclipped": DepthProtocol("both maps clamped to [0.01, 100] m; no median alignment, no pole mask", farthest=100),
    "unifuse": DepthProtocol(
        "as UniFuse and later work: truth beyond 10 m is dropped, both maps are clamped to [0.1, 10] m, "
        "and validation houses are left out",
        nearest=0.1,
        drops_far=True,
        skips_validation=True,
    ),
    "median": DepthProtocol("as clip-10m, after scaling each prediction to its truth's median", matches_median=True),
    **{
        f"{axis}-{degrees}": DepthProtocol(
            f"as clip-10m, with the camera turned by {degrees}° of {axis} and the prediction turned back",
            pitch=degrees * (axis == "pitch"),
            roll=degrees * (axis == "roll"),
        )
        for axis in ("pitch", "roll")
        for degrees in (10, 20, 30)
    },
}


class DepthSummary(Summary):
    metrics = (
        Metric("mre", "MRE"),
        Metric("mae", "MAE", "m"),
        Metric("rmse", "RMSE", "m"),
        Metric("rmse_log", "RMSE (log)"),
        Metric("log10", "log10"),
        Metric("delta_1", "δ₁", higher_is_better=True),
        Metric("delta_2", "δ₂", higher_is_better=True),
        Metric("delta_3", "δ₃", higher_is_better=True),
    )
    protocols: ClassVar[dict[str, str]] = {name: protocol.meaning for name, protocol in PROTOCOLS.items()}


def score_depth(prediction: np.ndarray, truth: np.ndarray, protocol: str = "clip-10m") -> dict[str, float]:
    """One picture's metrics over the pixels that have depth; NaN if none has."""
    rules = PROTOCOLS[protocol]
    valid = (truth > 0) & (truth <= rules.farthest) if rules.drops_far else truth > 0
    if not valid.any():
        return {metric.name: np.nan for metric in DepthSummary.metrics}
    predicted, true = prediction[valid], truth[valid]
    if not np.isfinite(predicted).all():
        raise HohonetError("a depth prediction is not finite, so it cannot be scored; the weights may be damaged")
    if rules.matches_median:
        predicted = predicted * (np.median(true) / max(np.median(predicted), rules.nearest))
    predicted, true = (values.clip(rules.nearest, rules.farthest) for values in (predicted, true))
    error, ratio = np.abs(predicted - true), np.maximum(predicted / true, true / predicted)
    log_error = np.log10(ratio)
    scores = {
        "mre": np.mean(error / true),
        "mae": np.mean(error),
        "rmse": np.sqrt(np.mean(error**2)),
        "rmse_log": np.sqrt(np.mean(log_error**2)),
        "log10": np.mean(log_error),
        **{f"delta_{power}": np.mean(ratio < 1.25**power) for power in (1, 2, 3)},
    }
    return {name: float(value) for name, value in scores.items()}
