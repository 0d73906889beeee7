"""A nightly run as Markdown, with each cell's trend over the runs before it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

from hohonet_pipeline.checks.nightly.findings import Check, Finding, number, span
from hohonet_pipeline.checks.nightly.records import NightlyRun
from hohonet_pipeline.reports.pages import Markdown, escape, table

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


def summarise(run: NightlyRun, earlier: Sequence[NightlyRun]) -> str:
    return "\n\n".join(_blocks(run, [*earlier, run])) + "\n"


def tally(run: NightlyRun) -> str:
    statuses = [finding.status for finding in run.findings]
    return ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))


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
