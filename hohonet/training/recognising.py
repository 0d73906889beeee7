"""Which of the panoramas that are scored a network has already seen in training, or seen the house of."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy.spatial import KDTree

from hohonet.data.cache import Cache
from hohonet.models.network import Network
from hohonet.models.seen import MARK_BYTES, UNKNOWN, Seen
from hohonet.tasks.overlap import Overlap
from hohonet.tasks.scorer import scorer_class
from hohonet.training.seeing import COLOUR_BYTES, house_names, labelled, marks

# How far two marks of one picture may differ. docs/training.md has what was measured.
MOST_GREY_LEVELS, MOST_BITS = 3, 16


class ScoredPanoramas:
    """Those on which a network is scored for a task. They are read once, however many records are held against them."""

    def __init__(self, cache: Cache, task: str, splits: Sequence[str], model: Network) -> None:
        self.cache, self.height = cache, model.config.height
        self.positions = labelled(cache, splits, scorer_class(task)(model, torch.device("cpu")).labels)
        self.houses = cache.index["house"].to_numpy()
        # A house's name may mean nothing elsewhere, so it is also known by any of its pictures, in whatever split.
        self.relatives = np.flatnonzero(cache.index["house"].isin(self.houses[self.positions]))

    def overlap(self, seen: Seen | None) -> Overlap:
        seen = seen or UNKNOWN
        known = self.relatives[_among(self._marks, seen.pictures)] if seen.pictures else self.relatives[:0]
        trained_houses, pictures = set(self.houses[known]), np.isin(self.positions, known)
        names = zip(self.houses[self.positions], house_names(self.cache, self.positions), strict=True)
        housemates = np.array([house in trained_houses or name in seen.houses for house, name in names]) & ~pictures
        ids = self.cache.index["id"].iloc[[*self.positions[pictures][:1], *self.positions[housemates][:1]]]
        return Overlap(
            len(self.positions), int(pictures.sum()), int(housemates.sum()), seen.complete, next(iter(ids), None)
        )

    @cached_property
    def _marks(self) -> list[bytes]:
        return marks(self.cache, self.relatives, self.height)


def _among(wanted: Sequence[bytes], recorded: frozenset[bytes]) -> np.ndarray:
    """Whether each mark is as good as one of those recorded. A tree finds the few whose colours are alike."""
    table = np.frombuffer(b"".join(recorded), np.uint8).reshape(-1, MARK_BYTES)
    tree = KDTree(table[:, :COLOUR_BYTES])

    def is_near(mark: bytes) -> bool:
        colours, bits = np.split(np.frombuffer(mark, np.uint8), [COLOUR_BYTES])
        alike = table[tree.query_ball_point(colours, MOST_GREY_LEVELS, p=np.inf), COLOUR_BYTES:]
        return bool((np.unpackbits(alike ^ bits, axis=1).sum(axis=1) <= MOST_BITS).any())

    return np.array([mark in recorded or is_near(mark) for mark in wanted], bool)
