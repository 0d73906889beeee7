"""How far from a few accepted seeds a new one may fall."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean, stdev

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, ndtri

from hohonet_pipeline.checks.nightly.findings import TRIES, Range, tolerance

NIGHTS = 365
FALSE_ALARM = 0.05  # the chance of any at all in those nights


def prediction_interval(values: Sequence[float], cells: int, higher_is_better: bool) -> Range:
    """For one of `cells` that are held every night. Seeds that all agree still leave room for rounding."""
    mean = fmean(values)
    reach = max(deviations(len(values), cells) * stdev(values), tolerance(mean))
    return Range(mean - reach, mean + reach, "above" if higher_is_better else "below")


@cache
def deviations(seeds: int, cells: int) -> float:
    """The interval's half-width, in standard deviations of the accepted seeds, if scores are normal.

    Every night is judged by the same few seeds, so their luck does not average out. The chance of an alarm in a year
    is therefore worked out for each mean and deviation that they might have shown, and then averaged.
    """
    mean = ndtri(_even_shares(100))[:, None] / np.sqrt(seeds)
    deviation = np.sqrt(chdtri(seeds - 1, _even_shares(2000)) / (seeds - 1))

    def excess(width: float) -> float:
        one_night = ndtr(-(mean + width * deviation)) ** TRIES
        return np.mean(1 - (1 - one_night) ** NIGHTS) - FALSE_ALARM / cells

    return brentq(excess, 0, 1e4, xtol=1e-3)


def _even_shares(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
