"""What the nightly keeps: its baseline, its history and its summary. The formats are in docs/nightly.md."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path
from typing import Literal, Self

import numpy as np

from hohonet.errors import HohonetError
from hohonet.files import check_version, write_json
from hohonet.settings import Settings
from hohonet_pipeline.checks.nightly.findings import Check, Finding, number, span
from hohonet_pipeline.checks.nightly.setup import Setup
from hohonet_pipeline.reports.pages import Markdown, escape, table

FORMAT_VERSION = 1
RUNS_SHOWN = 30
TIMED_NAME = "-".join("[0-9]" * digits for digits in (8, 6, 6))  # the pattern of `Dated.name`
HEADER = ("Table", "Row", "Metric", "Value", "Allowed", "Trend", "Result")
BARS = "▁▂▃▄▅▆▇█"
CHANGE = "Mean absolute change, in standard deviations of the accepted values; no value if the shape has changed."
SECTIONS: dict[Check, tuple[str, str]] = {
    "settings": ("Settings", "Those of params.yaml, against the accepted ones, with which the checks below run."),
    "data": ("Synthetic data", f"Generated and prepared again. {CHANGE}"),
    "batch": ("A fixed augmented batch", CHANGE),
    "checkpoint": ("Fixed checkpoints", "The accepted weights, scored again on the accepted data."),
    "training": ("Fresh training", "A new seed, against the spread of the accepted seeds."),
    "speed": ("Speed", "Time as a multiple of a forward pass of torchvision's ResNet-50. Lower is faster."),
    "stored": ("Stored checkpoints", "Scored again, against the stored scores."),
}


class Dated(Settings):
    """A JSON file that says when it was made, and on which commit."""

    time: datetime
    commit: str
    yardstick: str = "ResNet-18"  # of its speeds; a file that names none is from before there was only one

    @property
    def short_commit(self) -> str:
        """The commit, with its hash cut to ten digits."""
        return re.sub(r"(?<=^[0-9a-f]{10})[0-9a-f]+", "", self.commit)

    @property
    def name(self) -> str:
        """A file name that sorts by time, in UTC."""
        return f"{self.time.astimezone(UTC):%Y%m%d-%H%M%S-%f}"

    def write(self, path: Path) -> None:
        """Write it as JSON, with the format's version."""
        write_json(path, {"format_version": FORMAT_VERSION} | self.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read what `write` wrote. A damaged file or a later format raises `HohonetError`."""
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
        self.baseline, self.history = self.root / "baseline/baseline.json", self.root / "history"
        self.summary, self.work, self.lock = self.root / "summary.md", self.root / "work", self.root / "lock"

    def fixtures(self, baseline: Baseline) -> Fixtures:
        return Fixtures(self.baseline.with_name(baseline.name))

    def recent_runs(self) -> list[NightlyRun]:
        """The last runs, the oldest first."""
        return [NightlyRun.read(path) for path in sorted(self.history.glob("[0-9]*.json"))[-RUNS_SHOWN:]]


def tally(run: NightlyRun) -> str:
    statuses = [finding.status for finding in run.findings]
    return ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))


def summarise(run: NightlyRun, earlier: Sequence[NightlyRun]) -> str:
    """A run as Markdown, with each cell's trend over the runs before it."""
    return "\n\n".join(_blocks(run, [*earlier, run])) + "\n"


def _blocks(run: NightlyRun, runs: Sequence[NightlyRun]) -> Iterator[str]:
    yield f"# Nightly, {escape(run.profile)} profile: {run.outcome}"
    baseline = f" The baseline is of {run.baseline:%Y-%m-%d %H:%M}." if run.baseline else ""
    when = f"{run.time:%Y-%m-%d %H:%M} UTC, commit {run.short_commit}, seed {run.seed}"
    yield escape(f"{when}, on {run.cpu}.{baseline}")
    yield f"Cells: {tally(run)}."
    if run.failures:
        yield "## Failures"
        yield "\n".join(f"- {escape(finding)}" for finding in run.failures)
        command = "hohonet run" if run.kind == "stored" else "hohonet nightly --accept"
        yield f"If the change is meant, `{command}` makes it what later runs are held to."

    series = _series(run, runs)
    for check, (title, method) in SECTIONS.items():
        if findings := [finding for finding in run.findings if finding.check == check]:
            yield f"## {title}"
            yield method
            lines = [_line(finding, series[finding.cell]) for finding in findings]
            filled = [any(column) for column in zip(*lines, strict=True)]
            yield table([*compress(HEADER, filled)], ([*compress(line, filled)] for line in lines))

    yield "## Recent runs"
    yield "A trend has a bar for each run that measured its cell, the oldest first, on a scale that spans its range."
    yield table(
        ("Time (UTC)", "Commit", "Seed", "CPU", "Outcome", "Cells"),
        ((f"{n.time:%Y-%m-%d %H:%M}", n.short_commit, n.seed, n.cpu, n.outcome, tally(n)) for n in reversed(runs)),
    )


def _series(run: NightlyRun, runs: Sequence[NightlyRun]) -> dict[tuple[str, ...], list[float]]:
    series: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for other in runs:
        timed_alike = (other.cpu, other.yardstick) == (run.cpu, run.yardstick)
        for finding in other.findings:
            if finding.value is not None and (finding.check != "speed" or timed_alike):
                series[finding.cell].append(finding.value)
    return series


def _line(finding: Finding, values: Sequence[float]) -> Sequence[str]:
    measured = ["", "", ""]
    if finding.allowed:
        measured = [number(finding.value), span(finding.allowed), _trend(values, finding.allowed)]
    status = "**failed**" if finding.status == "failed" else finding.status
    result = Markdown(": ".join(filter(None, [status, escape(finding.note)])))
    return finding.table, finding.row, finding.metric, *measured, result


def _trend(values: Sequence[float], allowed: tuple[float, float]) -> str:
    if len(values) < 2:
        return ""
    low, high = min(*values, *allowed), max(*values, *allowed)
    # Rounded down, and with the middle inside a bar, so that an unchanged value draws a level line.
    bars = "".join(BARS[int((value - low) / (high - low) * (len(BARS) - 1))] for value in values)
    return f"{bars} from {number(values[0])}"
