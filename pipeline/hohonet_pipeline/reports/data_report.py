"""What a prepared dataset holds, for a person to look over before training on it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from hohonet.data.cache import UNREAD, Cache
from hohonet.data.checks import check_cache
from hohonet.data.prepare import check_writable
from hohonet.datasets import find_info
from hohonet.datasets.folder.own_outputs import REPORT, report_files
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.reports import data_figures, data_summary
from hohonet_pipeline.reports.pages import Markdown, escape, table

MAX_ROWS = 30
SPLIT_ORDER = {"train": 0, "val": 1, "test": 2}
DISTRIBUTIONS = "distributions.png"
CAPTIONS = {
    "depth": "Depth, from red at 0.4 m to blue at 10 m; grey where it is missing.",
    "semantic": "Classes, in the colours of their bars above.",
    "layout": "The visible edges of each layout.",
}
FIGURES = (DISTRIBUTIONS, *(f"{label}.jpg" for label in CAPTIONS))


def check_report_folder(out: Path) -> None:
    """Refuse a folder in which a report would replace a file that is not an earlier report's."""
    check_writable(out)
    own = report_files((out / REPORT).read_text("utf-8", "replace")) if (out / REPORT).is_file() else []
    if foreign := [name for name in (REPORT, *FIGURES) if os.path.lexists(out / name) and name not in own]:
        raise HohonetError(f"{out / foreign[0]} is not a data report's, and would be replaced; choose another folder")


def write_data_report(cache: Cache, out: Path) -> None:
    """Write `out`/README.md and its figures."""
    pairs = _optional_table(cache, "pairs")
    if not cache.description["synthetic"]:
        ignore_in_git(out, [REPORT, *FIGURES])
    for figure in FIGURES:
        (out / figure).unlink(missing_ok=True)
    paragraphs = [
        *_introduction(cache),
        *_counts(cache),
        *_pairs(cache, pairs),
        *_left_out(cache),
        *_checks(cache),
        *_distributions(cache, pairs, out),
        *_overlays(cache, out),
    ]
    write_text(out / REPORT, "\n\n".join(paragraphs) + "\n")


def _introduction(cache: Cache) -> Iterator[str]:
    about, index = cache.description, cache.index
    title = escape(about["title"])
    yield f"# Data: synthetic homes in {title}'s format" if about.get("synthetic") else f"# Data: {title}"
    if about.get("synthetic"):
        yield f"**Synthetic.** No panorama here is from {title}, so its published counts are not set beside these."
    if about.get("subset"):
        yield f"**A subset:** {escape(about['subset'])}. Results on it do not compare with published ones."
    sizes = ", ".join(f"{height}×{2 * height}" for height in cache.heights)
    labels = [f"{index[f'has_{label}'].sum():,} with {label} labels" for label in _labels(cache)]
    yield (
        f"{_some(len(index), 'panorama')} of {_some(index['house'].nunique(), 'house')}, stored at {sizes}: "
        f"{', '.join(labels) or 'none has a label'}."
    )


def _counts(cache: Cache) -> Iterator[str]:
    index = cache.index
    subsets = index[["house", "subsets"]].explode("subsets").dropna().rename(columns={"subsets": "split"})
    houses = pd.concat([index[["house", "split"]], subsets]).groupby("split")["house"]
    columns = {"Panoramas": houses.size().to_dict(), "Houses": houses.nunique().to_dict()}
    info = None if cache.description.get("synthetic") else find_info(cache.description["dataset"])
    if info:
        columns |= {"Published panoramas": info.published_panoramas, "Published houses": info.published_houses}
    columns = {title: counts for title, counts in columns.items() if counts}
    rows = [
        [name, *(_cell(counts.get(name, None if "Published" in title else 0)) for title, counts in columns.items())]
        for name in sorted({name for counts in columns.values() for name in counts}, key=_split_order)
    ]
    yield from ("## Splits", table(["Split or subset", *columns], rows))
    if info and info.about_counts:
        yield info.about_counts
    yield from map(escape, data_summary.remarks(cache))


def _pairs(cache: Cache, pairs: pd.DataFrame | None) -> Iterator[str]:
    if pairs is None:
        return
    counts = pairs.groupby(["split", "official"]).size().to_dict()
    rows = [
        [split, _cell(counts[split, official]), "PSMNet's pair files" if official else "rebuilt from the layouts"]
        for split, official in sorted(counts, key=lambda key: _split_order(key[0]))
    ]
    yield from ("## Pairs", table(["Split", "Pairs", "From"], rows) if rows else "No two panoramas share a view.")
    absent = _optional_table(cache, "pairs_absent")
    if absent is not None and len(absent):
        yield f"Left out for naming a panorama that is not here: {_some(len(absent), 'pair file')}."


def _left_out(cache: Cache) -> Iterator[str]:
    rejects = cache.table("rejects")
    damaged, by_rule = rejects[~rejects["by_rule"]], rejects[rejects["by_rule"]]
    yield "## Left out"
    yield f"Damaged: {len(damaged):,}. Excluded by the dataset's own rule: {len(by_rule):,}."
    yield from _first_rows(["Damaged", "Cause"], damaged[["id", "cause"]].to_numpy().tolist(), "rejects")
    yield from _first_rows(["Rule", "Panoramas"], _tally(by_rule["cause"]), "rejects")
    if (unread := _optional_table(cache, UNREAD)) is not None:
        yield from _first_rows(["File that was not read", "Cause"], unread.to_numpy().tolist(), UNREAD)
    if notes := _tally(cache.index["notes"].explode().dropna()):
        yield "## Kept, with a remark"
        yield from _first_rows(["Remark", "Panoramas"], notes, "panoramas")


def _checks(cache: Cache) -> Iterator[str]:
    rows = [
        [
            finding.name,
            f"{round(finding.value, 2) + 0:g} {finding.unit}",
            finding.bound,
            "passed" if finding.passed else Markdown(f"**failed.** {escape(finding.cause)}"),
        ]
        for finding in check_cache(cache)
    ]
    yield from ("## Checks", table(["Check", "Measured", "Must be", "Result"], rows) if rows else "None applies.")


def _distributions(cache: Cache, pairs: pd.DataFrame | None, out: Path) -> Iterator[str]:
    if panels := data_figures.panels(cache, pairs):
        data_figures.write_distributions(out / DISTRIBUTIONS, panels)
        yield from ("## Distributions", f"![Distributions]({DISTRIBUTIONS})")
        if {"depth", "semantic"} & set(_labels(cache)):
            yield (
                f"Pixels are counted in up to {data_figures.SAMPLE_SIZE} panoramas, spread evenly over the dataset. "
                "The last bar of depth holds all that is farther."
            )


def _overlays(cache: Cache, out: Path) -> Iterator[str]:
    if labels := _labels(cache):
        yield "## Labels on their panoramas"
    for label in labels:
        ids = data_figures.write_overlays(out / f"{label}.jpg", cache, label)
        yield f"![{label} labels]({label}.jpg)"
        yield f"{CAPTIONS[label]} Row by row: {escape(', '.join(ids))}."


def _labels(cache: Cache) -> list[str]:
    return [label for label in CAPTIONS if cache.index[f"has_{label}"].any()]


def _optional_table(cache: Cache, name: str) -> pd.DataFrame | None:
    return cache.table(name) if cache.has_table(name) else None


def _first_rows(header: Sequence[str], rows: Sequence[Sequence[object]], whole: str) -> Iterator[str]:
    if rows:
        yield table(header, rows[:MAX_ROWS])
    if len(rows) > MAX_ROWS:
        yield f"{len(rows) - MAX_ROWS:,} more are in the cache's `{whole}.parquet`."


def _tally(texts: pd.Series) -> list[list[str]]:
    return [[text, _cell(count)] for text, count in texts.value_counts().items()]


def _split_order(name: str) -> tuple[str, int, str]:
    family, _, split = name.rpartition("/")
    return family, SPLIT_ORDER.get(split, len(SPLIT_ORDER)), split


def _cell(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
