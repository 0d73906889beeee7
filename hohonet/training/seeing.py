"""Recording which pictures and houses a training sees, so that they are known again in any other cache."""

from collections.abc import Sequence
from importlib import import_module

import cv2
import numpy as np

from hohonet import plugins
from hohonet.data.augment import Augmentation
from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture, Seen
from hohonet.progress import track
from hohonet.tasks.objective import make_objective

# The one family whose synthetic houses have drawn names. The others' are counted, and so alike under every seed.
DRAWN_FAMILY = "matterport"
COLOUR_BYTES = 12
# A plain picture's cosine terms are 0 but for rounding, which must not decide a bit. In grey levels.
FAINTEST_TERM = 0.25


def seen_by(config: Architecture, cache: Cache, splits: Sequence[str]) -> Seen:
    """The record of what a training of this method on these splits sees."""
    positions = trained_on(config, cache, splits)
    houses = frozenset(filter(None, house_names(cache, positions)))
    return Seen(frozenset(marks(cache, positions, config.height)), houses, real=not cache.description["synthetic"])


def trained_on(config: Architecture, cache: Cache, splits: Sequence[str]) -> np.ndarray:
    """What a training of this network is given, however short it is: the splits' panoramas that have its labels."""
    labels = config.tasks if config.is_baseline else make_objective(config, Augmentation()).labels
    return labelled(cache, splits, labels)


def labelled(cache: Cache, splits: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """Positions in the cache. A plugin's own kind of label is not in the index, and so rules out none."""
    return cache.select(splits, having=[label for label in labels if f"has_{label}" in cache.index])


def house_names(cache: Cache, positions: np.ndarray) -> list[str | None]:
    """Each panorama's house, by a name that holds in every cache. None if it has none: any folder may hold `room1`."""
    family = _house_family(cache)
    if cache.description["synthetic"]:
        family = "synthetic" if family == DRAWN_FAMILY else None
    return [family and f"{family}/{house.lower()}" for house in cache.index["house"].iloc[positions]]


def _house_family(cache: Cache) -> str | None:
    """The `house_family` of the cache's reader. The reader is asked only if the cache does not state it."""
    if "house_family" in cache.description:
        return cache.description["house_family"]
    readers = import_module("hohonet.data.reader")  # by name, or an edit to how files are read would retrain everything
    try:
        return plugins.subclass_in(readers.reader_module(cache.description["dataset"]), readers.Reader).house_family
    except HohonetError:  # it was read by a plugin that is not here
        return None


def marks(cache: Cache, positions: np.ndarray, height: int) -> list[bytes]:
    """Each picture's `mark`. Not in threads: NumPy parses each array's header, which can crash two on Python 3.11."""
    noted = track(positions, "Noting the pictures", len(positions))
    return [mark(cache.read(position, height, labels=()).image) for position in noted]


def mark(image: np.ndarray) -> bytes:
    """A picture's look, which hardly changes with its size or compression. No picture can be made from it.

    It is the mean colours of the four quarters, then a perceptual hash: the signs of 128 low cosine terms of the
    brightness. Terms that are constant along a row are left out, since ceiling, wall and floor make them alike in
    all rooms.
    """
    small = cv2.resize(image, (64, 32), interpolation=cv2.INTER_AREA).astype(np.float64)
    colours = small.reshape(2, 16, 2, 32, 3).mean(axis=(1, 3)).round().astype(np.uint8)
    terms = cv2.dct(small.mean(axis=2))[:8, 1:17]
    return colours.tobytes() + np.packbits(terms > FAINTEST_TERM).tobytes()
