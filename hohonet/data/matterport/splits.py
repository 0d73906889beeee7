"""Matterport3D's official split of houses, and our substitute for the paper's ablation split."""

import re

from hohonet.data.lists import SPLITS, read_splits
from hohonet.data.source import Source
from hohonet.files import digest

ABLATION_TEST_SHARE = 20 / 61
HEADING = re.compile(r"((house|scene|scan|building)s?_?)?(id|name)?s?|train|val|test")


def official_splits(source: Source) -> dict[str, str]:
    """The split of each listed house, by its name in lower case."""
    return read_splits({split: source.find(f"scenes_{split}.txt") for split in SPLITS}, _house_in, "one house's name")


def ablation_splits(splits: dict[str, str]) -> dict[str, str]:
    """The listed training houses, 41 to 20. The paper's lists were never published, so these are not its houses.

    They are ranked by a hash of the name, so neither the list's order nor what was downloaded can move one.
    """
    houses = sorted((house for house, split in splits.items() if split == "train"), key=digest)
    tested = round(len(houses) * ABLATION_TEST_SHARE)
    return {house: "test" if rank < tested else "train" for rank, house in enumerate(houses)}


def _house_in(line: str) -> str | None:
    house = line.lower()
    return house if re.fullmatch(r"[\w-]+", house) and not HEADING.fullmatch(house) else None
