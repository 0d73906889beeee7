"""From per-sample scores to a table's numbers, with intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.settings import unknown
from hohonet.tasks.lookup import task_module

if TYPE_CHECKING:
    import pandas as pd

OVERALL = "overall"
RESAMPLES = 1000
# Resampling fewer houses than this says little, so rooms are resampled instead.
ENOUGH_HOUSES = 8


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    unit: str = ""  # "%" is stored per sample as a share, and reported times 100
    higher_is_better: bool = False

    @property
    def digits(self) -> int:
        return 2 if self.unit in ("%", "°") else 4


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` bound a 95% interval; they are NaN where there is a single room."""

    stratum: str
    metric: Metric
    value: float
    low: float
    high: float
    n: int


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

    def strata(self, scores: "pd.DataFrame") -> dict[str, "pd.Series"]:
        """Named masks over the samples, for breakdowns."""
        return {}

    def statistics(self, scores: "pd.DataFrame") -> np.ndarray:
        """(n, k) numbers per sample whose sums decide every metric. A sample with NaN is left out."""
        return np.column_stack([np.ones(len(scores)), *(scores[metric.name] for metric in self.metrics)])

    def values(self, totals: np.ndarray) -> np.ndarray:
        """(..., metrics) from sums (..., k) of the statistics."""
        return totals[..., 1:] / totals[..., :1]

    def estimates(self, scores: "pd.DataFrame") -> Iterator[Estimate]:
        """Every metric of one protocol's scores, overall and in each stratum that has samples."""
        statistics = self.statistics(scores).astype(np.float64)
        usable = ~np.isnan(statistics).any(axis=1)
        unit = ["house"] if scores["house"].nunique() >= ENOUGH_HOUSES else ["house", "room"]
        group = scores.groupby(unit).ngroup().to_numpy()
        for stratum, mask in {OVERALL: usable, **self.strata(scores)}.items():
            if (chosen := usable & np.asarray(mask)).any():
                numbers = self._bootstrap(statistics[chosen], group[chosen])
                for metric, (value, low, high) in zip(self.metrics, numbers.T, strict=True):
                    scale = 100 if metric.unit == "%" else 1
                    yield Estimate(stratum, metric, value * scale, low * scale, high * scale, int(chosen.sum()))

    def _bootstrap(self, statistics: np.ndarray, group: np.ndarray) -> np.ndarray:
        """(3, metrics): the value and its interval. Panoramas of one place are alike, so whole groups are drawn."""
        names, group = np.unique(group, return_inverse=True)
        totals = np.zeros((len(names), statistics.shape[1]))
        np.add.at(totals, group, statistics)
        draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
        interval = np.quantile(self.values(draws @ totals), [0.025, 0.975], axis=0)
        return np.vstack([self.values(totals.sum(axis=0)), interval if len(names) > 1 else interval * np.nan])


def make_summary(task: str) -> Summary:
    return plugins.subclass_in(task_module(task, "metrics"), Summary)()
