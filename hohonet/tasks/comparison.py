"""The paired test between two estimates."""

from dataclasses import dataclass

import numpy as np

from hohonet.tasks.resampling import interval
from hohonet.tasks.summary import Estimate


@dataclass(frozen=True)
class Comparison:
    """How much better the first estimate is than the second, in the metric's unit, with a 95% interval."""

    gain: float
    low: float
    high: float
    p: float  # two-sided

    @property
    def better(self) -> bool:
        return self.low > 0

    @property
    def worse(self) -> bool:
        return self.high < 0


def compare(first: Estimate, second: Estimate) -> Comparison | None:
    """None if the two were not scored on the same samples."""
    if first.pairing != second.pairing:
        return None
    sign = 1 if first.metric.higher_is_better else -1
    gains = sign * (first.draws - second.draws)
    gains = gains[~np.isnan(gains)]
    rarer_side = min(np.sum(gains <= 0), np.sum(gains >= 0))
    p = min(1.0, float(2 * (rarer_side + 1) / (len(gains) + 1)))
    return Comparison(sign * (first.value - second.value), *interval(gains), p)
