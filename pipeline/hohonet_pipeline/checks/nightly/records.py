"""What is kept from one nightly run to the next. The formats are in docs/nightly.md."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

import numpy as np

from hohonet.errors import HohonetError
from hohonet.files import check_version, write_json
from hohonet.settings import Settings
from hohonet_pipeline.checks.nightly.findings import Finding
from hohonet_pipeline.checks.nightly.setup import Setup

FORMAT_VERSION = 1
RUNS_SHOWN = 30
TIMED_NAME = "-".join("[0-9]" * digits for digits in (8, 6, 6))  # the pattern of `Dated.name`


class Dated(Settings):
    """A JSON file that says when it was made, and on which commit."""

    time: datetime
    commit: str
    yardstick: str = "ResNet-18"  # of its speeds; a file that names none is from before there was only one

    @property
    def short_commit(self) -> str:
        return re.sub(r"(?<=^[0-9a-f]{10})[0-9a-f]+", "", self.commit)

    @property
    def name(self) -> str:
        return f"{self.time.astimezone(UTC):%Y%m%d-%H%M%S-%f}"

    def write(self, path: Path) -> None:
        write_json(path, {"format_version": FORMAT_VERSION} | self.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> Self:
        with _or_unreadable(path):
            values = json.loads(path.read_bytes())
        check_version(values, FORMAT_VERSION, path)
        del values["format_version"]
        with _or_unreadable(path):
            return cls.parse(values, path.stem)


@contextmanager
def _or_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise HohonetError(f"{path} cannot be read ({error}); restore it or delete it") from None


class Baseline(Dated):
    """The accepted settings and numbers. The numbers are by experiment, and then by metric."""

    setup: Setup
    checkpoints: dict[str, dict[str, float]]
    trainings: dict[str, dict[str, list[float]]]  # one value a seed
    speeds: dict[str, dict[str, dict[str, float]]]  # by CPU model first


class NightlyRun(Dated):
    """What one run of `hohonet nightly` found."""

    profile: str
    kind: Literal["checked", "accepted", "stored"]
    seed: int
    cpu: str
    baseline: datetime | None = None  # when it was accepted
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "failed"]

    @property
    def outcome(self) -> str:
        return "failed" if self.failures else "accepted" if self.kind == "accepted" else "passed"


@dataclass(frozen=True)
class Fixtures:
    """The files that a baseline's numbers were measured on."""

    root: Path

    def cache(self, dataset: str) -> Path:
        return self.root / dataset

    def checkpoint(self, experiment: str) -> Path:
        return self.root / f"{experiment}.safetensors"

    def batch(self, experiment: str) -> Path:
        return self.root / f"{experiment}.npz"

    def read_batch(self, experiment: str) -> dict[str, np.ndarray]:
        with np.load(self.batch(experiment)) as arrays:
            return dict(arrays)


class Folder:
    """A profile's part of nightly/. The nightly writes nowhere else."""

    def __init__(self, profile: str) -> None:
        self.root = Path("nightly", profile)
        self.baseline = self.root / "baseline/baseline.json"
        self.summary, self.work, self.lock = self.root / "summary.md", self.root / "work", self.root / "lock"

    def fixtures(self, baseline: Baseline) -> Fixtures:
        return Fixtures(self.baseline.with_name(baseline.name))

    def recent_runs(self) -> list[NightlyRun]:
        """The last runs, the oldest first."""
        return [NightlyRun.read(path) for path in sorted(self.root.glob("history/[0-9]*.json"))[-RUNS_SHOWN:]]

    def add(self, run: NightlyRun) -> None:
        run.write(self.root / "history" / f"{run.name}.json")
