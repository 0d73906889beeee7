"""From per-sample scores to a table's numbers: means, their intervals by bootstrap, and paired comparisons.

Panoramas of one place are alike, so whole houses or rooms are drawn. The draws depend only on which places were
scored, so two methods scored on the same samples are resampled alike and can be compared pair by pair.
"""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.files import digest
from hohonet.settings import unknown
from hohonet.tasks import task_module

if TYPE_CHECKING:
    import pandas as pd


RESAMPLES = 2000
# Drawing from fewer houses than this says little, so rooms are drawn instead.
ENOUGH_HOUSES = 8

OVERALL = "overall"


class Resampler:
    def __init__(self, scores: "pd.DataFrame") -> None:
        unit = ["house"] if scores["house"].nunique() >= ENOUGH_HOUSES else ["house", "room"]
        self._fold, self._seed = (scores.groupby(name).ngroup().to_numpy() for name in ("fold", "seed"))
        self._place = scores.groupby(["fold", *unit]).ngroup().to_numpy()
        self.seeds = int(self._seed.max()) + 1
        self.name = digest(sorted(scores["id"].unique().tolist()))
        # The first column counts every place once: that is the plain value.
        self._counts = np.ones((self._place.max() + 1, 1 + RESAMPLES))
        rng = np.random.default_rng(0)
        for fold in np.unique(self._fold):
            places = np.unique(self._place[self._fold == fold])
            self._counts[places, 1:] = rng.multinomial(len(places), [1 / len(places)] * len(places), RESAMPLES).T

    def places(self, chosen: np.ndarray) -> int:
        return len(np.unique(self._place[chosen]))

    def totals(self, statistics: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(folds, seeds, 1 + RESAMPLES, k): sums of the chosen samples' statistics, plain and then resampled."""
        folds = np.unique(self._fold[chosen], return_inverse=True)[1]
        per_place = np.zeros((folds.max() + 1, self.seeds, len(self._counts), statistics.shape[1]))
        np.add.at(per_place, (folds, self._seed[chosen], self._place[chosen]), statistics[chosen])
        return self._counts.T @ per_place


def average(values: np.ndarray, places: int) -> np.ndarray:
    """(folds, seeds, 1 + RESAMPLES, m) to (1 + RESAMPLES, m). With several seeds, their spread widens the draws."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a class may be in no fold
        per_seed = np.nanmean(values, axis=0)
    mean, seeds = per_seed.mean(axis=0), len(per_seed)
    # A bootstrap over few places is too narrow, by about the ratio of Student's interval to the normal one.
    widening = np.sqrt(places / (places - 1)) * stdtrit(places - 1, 0.975) / ndtri(0.975) if places > 1 else np.nan
    mean[1:] = mean[0] + widening * (mean[1:] - mean[0])
    if seeds > 1:
        # Seeds are too few to resample. Each method gets draws of its own.
        noise = np.random.default_rng(zlib.crc32(mean[0].tobytes())).standard_t(seeds - 1, (RESAMPLES, 1))
        mean[1:] += noise * per_seed[:, 0].std(axis=0, ddof=1) / np.sqrt(seeds)
    return mean


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The central 95%; NaN where there was a single place to draw from."""
    known = draws[~np.isnan(draws)]
    low, high = np.quantile(known, [0.025, 0.975]) if len(known) else (np.nan, np.nan)
    return float(low), float(high)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    unit: str = ""  # "%" is stored per sample as a share, and reported times 100
    higher_is_better: bool = False

    @property
    def digits(self) -> int:
        return 2 if self.unit in ("%", "°") else 4

    @property
    def most(self) -> float:
        """Scores are shares, and errors have no bound."""
        return (100 if self.unit == "%" else 1) if self.higher_is_better else np.inf


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric's value over `n` samples, and its value under each resampling of them."""

    stratum: str
    metric: Metric
    value: float
    n: int
    seeds: int
    draws: np.ndarray
    pairing: str  # estimates that share this were resampled alike, so their draws can be subtracted

    @property
    def interval(self) -> tuple[float, float]:
        """The low and high ends of its bootstrap interval."""
        return interval(self.draws.clip(0, self.metric.most))


class Summary:
    """A task's metrics and protocols. By default a metric is the mean of its column of the scores."""

    metrics: ClassVar[Sequence[Metric]]
    protocols: ClassVar[dict[str, str]]  # name to meaning; the first is the default

    def check_protocols(self, protocols: Sequence[str]) -> list[str]:
        """The protocols, or the default if there are none."""
        for protocol in protocols:
            if protocol not in self.protocols:
                raise HohonetError(unknown("protocol", protocol, self.protocols))
        return list(dict.fromkeys(protocols)) or [next(iter(self.protocols))]

    def strata(self, scores: pd.DataFrame) -> dict[str, pd.Series]:
        """Named masks over the samples, for breakdowns."""
        return {}

    def stratum_names(self) -> list[str]:
        """All that a table may ask for, apart from folds."""
        return [OVERALL, *self.strata(defaultdict(lambda: pd.Series(dtype=float)))]

    def statistics(self, scores: pd.DataFrame) -> np.ndarray:
        """(n, k) numbers per sample whose sums decide every metric. A sample with NaN is left out."""
        return np.column_stack([np.ones(len(scores)), *(scores[metric.name] for metric in self.metrics)])

    def values(self, totals: np.ndarray) -> np.ndarray:
        """(..., metrics) from sums (..., k) of the statistics."""
        return totals[..., 1:] / totals[..., :1]

    def parts(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        """Like `values`, for breakdowns that are not subsets of the samples, such as classes."""
        return {}

    def estimates(self, scores: pd.DataFrame) -> Iterator[Estimate]:
        """Every metric of one protocol's scores: overall, per stratum, per fold and per part, where there are samples.

        Folds and seeds, where the scores have such columns, are each scored alone and then averaged.
        """
        scores = scores.assign(**{name: "" for name in ("fold", "seed") if name not in scores})
        statistics = self.statistics(scores).astype(np.float64)
        usable = ~np.isnan(statistics).any(axis=1)
        resampler = Resampler(scores)
        folds = {fold: scores["fold"] == fold for fold in sorted(set(scores["fold"].unique()) - {""})}
        for stratum, mask in {OVERALL: usable, **folds, **self.strata(scores)}.items():
            if not (chosen := usable & np.asarray(mask)).any():
                continue
            totals = resampler.totals(statistics, chosen)
            with np.errstate(invalid="ignore", divide="ignore"):
                breakdown = {stratum: self.values(totals), **(self.parts(totals) if stratum == OVERALL else {})}
            n, places = int(chosen.sum()) // resampler.seeds, resampler.places(chosen)
            for name, values in breakdown.items():
                for metric, (value, *draws) in zip(self.metrics, average(values, places).T, strict=True):
                    if not np.isnan(value):
                        scale = 100 if metric.unit == "%" else 1
                        spread = scale * np.array(draws)
                        yield Estimate(name, metric, value * scale, n, resampler.seeds, spread, resampler.name)


def make_summary(task: str) -> Summary:
    return plugins.subclass_in(task_module(task, "metrics"), Summary)()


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
