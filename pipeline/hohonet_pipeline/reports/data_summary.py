"""A few lines on what went into a cache and what did not, for the terminal and the data report."""

from collections.abc import Iterator
from typing import Any

from hohonet.data.cache import REJECTS, UNREAD, Cache
from hohonet.data.checks import MAX_LEADS_OF_FEW
from hohonet.data.picture_files import printable

LABELS = {"depth": "depth", "semantic": "a label map", "layout": "a layout"}
MAX_NAMED = 5


def label_counts(cache: Cache) -> str:
    return "Labels: " + ", ".join(
        f"{cache.index[f'has_{label}'].sum():,} with {what}" for label, what in LABELS.items()
    )


def split_counts(cache: Cache) -> str:
    return ", ".join(f"{count} {split}" for split, count in cache.index["split"].value_counts().items())


def remarks(cache: Cache) -> Iterator[str]:
    """What a person should know before trusting a score on this cache."""
    if cache.description.get("drawn_split"):
        options: dict[str, Any] = cache.description["options"]
        houses = cache.index["house"].nunique()
        unit = "picture by picture" if houses == len(cache) else f"keeping each of {houses:,} houses whole"
        seed = f" with seed {options['seed']}" if "seed" in options else ""
        yield (
            f"No folder or list names a split, so one was drawn{seed}, {unit}: {split_counts(cache)}. "
            "Adding pictures can move others."
        )
    yield from cache.description.get("remarks", ())


def passed_over(cache: Cache) -> Iterator[str]:
    """Lines that name the first damaged panoramas, and the first files that were not read for each cause."""
    rejects = cache.table(REJECTS)
    damaged = rejects[~rejects["by_rule"]]
    yield from (printable(f"  Damaged: {row.id}: {row.cause}") for row in damaged.head(MAX_NAMED).itertuples())
    if len(damaged) > MAX_NAMED:
        yield f"  Damaged: {len(damaged) - MAX_NAMED:,} more"
    if cache.has_table(UNREAD):
        for cause, files in cache.table(UNREAD).groupby("cause", sort=False)["file"]:
            more = f" and {len(files) - MAX_NAMED:,} more" if len(files) > MAX_NAMED else ""
            yield f"  Not read: {', '.join(files.head(MAX_NAMED))}{more}: {cause}"


def doubts(cache: Cache) -> Iterator[str]:
    if 0 < cache.index["has_layout"].sum() <= len(MAX_LEADS_OF_FEW):
        yield "With so few layouts, a mirrored or turned one may pass the checks. Look at them with --report."
