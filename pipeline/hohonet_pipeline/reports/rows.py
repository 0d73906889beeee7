"""A row of a table: what was planned for it, and what was measured."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow.parquet as pq

from hohonet.settings import Settings
from hohonet.tasks.overlap import Overlap
from hohonet.tasks.summary import OVERALL, Estimate, Summary
from hohonet_pipeline.core.places import TRAININGS

# A few panoramas of the real datasets cannot be read by anyone.
NEARLY_WHOLE = 0.99


class Row(Settings):
    key: str
    label: str
    dataset: str
    kind: Literal["trained", "weights", "predictions", "blind"]
    network: str
    model: dict[str, Any]
    protocols: tuple[str, ...]
    align: bool
    counts: dict[str, int]  # as published
    whole_dataset: int | None
    all_folds: bool
    guessed: str
    note: str
    not_run: str | None
    longer: str  # the command that trains it longer
    experiment: str
    data: str  # the keys of the datasets that it is scored on and trained on
    trained_on: str
    test_on: tuple[str, ...]
    scores: Path
    models: Path


class Result:
    """A row that was run."""

    def __init__(self, row: Row, summary: Summary) -> None:
        self.row, self.summary = row, summary
        self.file = row.scores / "scores.parquet"
        self.about: dict[str, Any] = json.loads((row.scores / "about.json").read_bytes())
        self.data: dict[str, Any] = self.about["data"]
        made = json.loads((row.scores / TRAININGS).read_bytes())
        self.trainings: dict[str, dict[str, Any]] = made["runs"]
        self.training_data: dict[str, Any] | None = made["data"]  # its cache's description, unless that was not pulled
        # `describe_runs` fills these in: what MLflow calls the row's run, and the run of each member's model.
        self.run: dict[str, str | None] = {}
        self.model_runs: dict[str, dict[str, str | None]] = {}

    @property
    def run_id(self) -> str:
        return self.run.get("id") or ""

    @cached_property
    def estimates(self) -> dict[tuple[str, str, str], Estimate]:
        """By protocol, stratum and metric."""
        return {
            (protocol, estimate.stratum, estimate.metric.name): estimate
            for protocol, scores in self.by_protocol()
            for estimate in self.summary.estimates(scores)
        }

    def by_protocol(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """One at a time, and not kept: at ZInD's size, a table's scores together would take gigabytes."""
        for protocol in self._distinct("protocol"):
            yield protocol, pd.read_parquet(self.file, filters=[("protocol", "==", protocol)])

    @cached_property
    def seeds(self) -> int:
        return len(self._distinct("seed"))

    def _distinct(self, column: str) -> list[Any]:
        return list(pd.read_parquet(self.file, columns=[column])[column].unique())

    @property
    def subset(self) -> str | None:
        """In words, if this is not the whole real dataset."""
        whole, found = self.row.whole_dataset, self.data["panoramas"]
        if self.data.get("subset") or self.data.get("synthetic") or not whole or found >= NEARLY_WHOLE * whole:
            return self.data.get("subset")
        return f"{found:,} of its {whole:,} panoramas"

    @property
    def overlap(self) -> Overlap | None:
        """With what was trained on, of the member that has most. None for saved predictions."""
        overlaps = (Overlap(**values) for values in self.about.get("overlap", {}).values())
        return max(overlaps, key=lambda overlap: (overlap.count, not overlap.complete), default=None)

    @property
    def is_leaked(self) -> bool:
        """Whether it was scored on pictures or houses that it was trained on."""
        return bool(self.overlap and self.overlap.count)

    @property
    def is_private(self) -> bool:
        """Whether real data, or weights that may come from it, had a part in it. Only a real dataset has a `source`."""
        caches = [self.data, *filter(None, [self.trainings and self.training_data])]
        return not self.about.get("synthetic_models") or any("source" in it or not it["synthetic"] for it in caches)

    @property
    def is_comparable(self) -> bool:
        """Whether a published number may stand beside it."""
        return not (self.data.get("synthetic") or self.subset or self.is_leaked) and self.row.all_folds

    @cached_property
    def has_rebuilt_pairs(self) -> bool:
        return "official" in pq.read_schema(self.file).names and not all(self._distinct("official"))

    @property
    def steps(self) -> int | None:
        return next((int(run["curve"][-1]["step"]) for run in self.trainings.values() if run["curve"]), None)

    def count_differences(self, protocol: str) -> list[str]:
        """Each number of panoramas that is not the published one."""
        found: dict[str, int] = {}
        for name, run in self.trainings.items():
            fold = name.rpartition("-")[0]
            found[f"{fold}/train" if fold else "train"] = run["params"]["samples"]
        for (scored, stratum, _), estimate in self.estimates.items():
            if scored == protocol:
                whole = protocol if protocol in self.row.counts else "test"
                found[whole if stratum == OVERALL else f"{stratum}/test"] = estimate.n
        return [
            f"{name} has {found[name]:,}, not {count:,}"
            for name, count in self.row.counts.items()
            if found.get(name, count) != count
        ]
