"""Recording which pictures and houses a training sees, so that they are known again in any other cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from hohonet.architectures.blind import BlindConfig
from hohonet.data.augment import Augmentation
from hohonet.data.cache import Cache
from hohonet.models.network import Architecture, Seen
from hohonet.parallel import cores
from hohonet.progress import track
from hohonet.tasks.objective import make_objective

# The datasets that give a house one name in every copy. The two Matterport ones show the same houses.
FAMILIES = {"matterport3d": "matterport", "matterport_layout": "matterport", "stanford2d3d": "stanford", "zind": "zind"}
COLOUR_BYTES = 12
# A plain picture's cosine terms are 0 but for rounding, which must not decide a bit. In grey levels.
FAINTEST_TERM = 0.25


def seen_by(config: Architecture, cache: Cache, splits: Sequence[str]) -> Seen:
    positions = trained_on(config, cache, splits)
    houses = frozenset(filter(None, house_names(cache, positions)))
    return Seen(frozenset(marks(cache, positions, config.height)), houses, real=not cache.description["synthetic"])


def trained_on(config: Architecture, cache: Cache, splits: Sequence[str]) -> np.ndarray:
    """What a training of this network is given, however short it is: the splits' panoramas that have its labels."""
    labels = config.tasks if isinstance(config, BlindConfig) else make_objective(config, Augmentation()).labels
    return labelled(cache, splits, labels)


def labelled(cache: Cache, splits: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """Positions in the cache. A plugin's own kind of label is not in the index, and so rules out none."""
    return cache.select(splits, having=[label for label in labels if f"has_{label}" in cache.index])


def house_names(cache: Cache, positions: np.ndarray) -> list[str | None]:
    """None where a name says nothing outside its cache: any folder may hold a `room1`, and any seed a home 0000."""
    family = FAMILIES.get(cache.description["dataset"])
    if cache.description["synthetic"]:
        family = "synthetic" if family == "matterport" else None  # only those names are drawn, and not counted
    return [family and f"{family}/{house.lower()}" for house in cache.index["house"].iloc[positions]]


def marks(cache: Cache, positions: np.ndarray, height: int) -> list[bytes]:
    """Each picture's. Reading is most of the work, and threads share it."""
    with ThreadPoolExecutor(cores()) as threads:
        made = threads.map(lambda position: mark(cache.read(position, height, labels=()).image), positions)
        return list(track(made, "Noting the pictures", len(positions)))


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
