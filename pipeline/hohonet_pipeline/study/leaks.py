"""Refusing, before anything is trained, a row whose splits are known to share panoramas with its training's.

Only names are compared here. The score stage compares the pictures and houses themselves.
"""

from collections.abc import Sequence
from itertools import product

from hohonet.data.cache import EVERY_SPLIT
from hohonet.data.readers.stanford2d3d import LAYOUT_SPLITS, TEST_AREAS
from hohonet.errors import HohonetError
from hohonet_pipeline.stages.score import ADVICE
from hohonet_pipeline.study.schema import Dataset

SPLITS = ("train", "val", "test")


def is_same_data(first: Dataset, second: Dataset) -> bool:
    """Whether two entries of `datasets` read one source in one way, and so have the same splits."""

    def identity(dataset: Dataset) -> tuple[object, ...]:
        source = dataset.homes if dataset.origin == "synthetic" else dataset.source or dataset.format
        return dataset.format, dataset.origin, source, dataset.options

    return identity(first) == identity(second)


def refuse_shared_splits(key: str, dataset: str, trained: Sequence[str], scored: Sequence[str]) -> None:
    """`dataset` is the format that both lists of splits are of."""
    parts = _parts(dataset)
    for ours, theirs in product(trained, scored):
        whole = EVERY_SPLIT in (ours.rpartition("/")[2], theirs.rpartition("/")[2])
        if whole or parts.get(ours, {ours}) & parts.get(theirs, {theirs}):
            how = "" if ours == theirs else f", which shares houses with {theirs}"
            raise HohonetError(f"{key} would be scored on {theirs}, and its model is trained on {ours}{how}. {ADVICE}")


def _parts(dataset: str) -> dict[str, set[str]]:
    """Each split or subset that others overlap, as the groups of houses that it draws on."""
    if dataset == "matterport3d":
        return {"train": {"ablation/train", "ablation/test"}}
    if dataset == "zind":
        return {f"standard/{split}": {split} for split in SPLITS}
    if dataset != "stanford2d3d":
        return {}
    parts = {f"layout/{split}": {area for area, its in LAYOUT_SPLITS.items() if its == split} for split in SPLITS}
    for fold, areas in TEST_AREAS.items():
        parts |= {f"{fold}/test": set(areas), f"{fold}/train": set(LAYOUT_SPLITS) - set(areas)}
    return parts | {"train": parts["fold1/train"], "test": parts["fold1/test"]}
