"""The one evaluation loop, and which of the panoramas that it scores a network has already seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree

from hohonet.data.cache import Cache, evenly
from hohonet.data.record import Record
from hohonet.devices import pick_device, to_device
from hohonet.errors import HohonetError
from hohonet.models.network import MARK_BYTES, UNKNOWN, Network, Seen
from hohonet.progress import track
from hohonet.tasks.overlap import Overlap
from hohonet.tasks.saved import SavedPredictions
from hohonet.tasks.scorer import Scorer, scorer_class
from hohonet.tasks.summary import make_summary
from hohonet.training.seeing import COLOUR_BYTES, house_names, labelled, marks

# How far two marks of one picture may differ. docs/training.md has what was measured.
MOST_GREY_LEVELS, MOST_BITS = 3, 16

FORMAT_VERSION = 1
PIXELS_PER_BATCH = 512 * 1024
EXAMPLES = 4


class ScoredPanoramas:
    """The panoramas on which a network is scored. They are read once, however many trainings they are compared with."""

    def __init__(self, cache: Cache, task: str, splits: Sequence[str], model: Network) -> None:
        self.cache, self.height = cache, model.config.height
        self.positions = labelled(cache, splits, scorer_class(task)(model, torch.device("cpu")).labels)
        self.houses = cache.index["house"].to_numpy()
        # A house's name may mean nothing elsewhere, so it is also known by any of its pictures, in whatever split.
        self.relatives = np.flatnonzero(cache.index["house"].isin(self.houses[self.positions]))

    def overlap(self, seen: Seen | None) -> Overlap:
        """How many of them, or of their houses, a training has seen."""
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


def evaluate(
    model: Network,
    cache: Cache,
    task: str,
    splits: Sequence[str] = ("test",),
    protocols: Sequence[str] = (),
    *,
    align: bool = False,
    device: str = "auto",
    on_example: Callable[[Any, Any], None] | None = None,
) -> pd.DataFrame:
    """Score a network on the cache's splits: one row per sample and protocol, computed in float32.

    `on_example` is given the case and the first protocol's prediction of a few samples, evenly spaced and not picked.
    """
    protocols = make_summary(task).check_protocols(protocols)
    scorer = _scorer(model, task, protocols, align, pick_device(device))
    items = scorer.items(cache, splits)
    examples = set(evenly(np.arange(len(items)), EXAMPLES))
    rows = []
    predicted = track(_predict(scorer, cache, items, protocols), f"Scoring {task}", len(items))
    for number, (case, predictions) in enumerate(predicted):
        rows += [_row(scorer, case, prediction, protocol) for protocol, prediction in predictions.items()]
        if on_example and number in examples:
            if isinstance(case, Record):  # a small model's input is too coarse to judge a label by
                case = replace(case, image=cache.read(items[number], labels=()).image)
            on_example(case, predictions[protocols[0]])
    scores = pd.DataFrame(rows)
    scores.attrs = {"format_version": FORMAT_VERSION, "task": task}
    return scores


def _scorer(model: Network, task: str, protocols: Sequence[str], align: bool, device: torch.device) -> Scorer:
    kind = scorer_class(task)
    kind.check(model.config, protocols, align)
    to_device(model.eval(), device)
    scorer = kind(model, device)
    scorer.align = align
    return scorer


def _predict(
    scorer: Scorer, cache: Cache, items: Sequence[Any], protocols: Sequence[str]
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each case, with its prediction under each protocol."""
    model = scorer.model
    if isinstance(model, SavedPredictions):
        model.restrict_to(cache.index["id"])
        sample = evenly(np.arange(len(items)), 4 * EXAMPLES)
        model.check_against([scorer.load(cache, items[number]) for number in sample], protocols)
    size = max(1, PIXELS_PER_BATCH // (2 * model.config.height**2))
    for start in range(0, len(items), size):
        cases = [scorer.load(cache, item) for item in items[start : start + size]]
        if isinstance(model, SavedPredictions):
            yield from ((case, {protocol: model.read(case.id, protocol) for protocol in protocols}) for case in cases)
            continue
        for case, outputs in zip(cases, scorer.run(cases), strict=True):
            yield case, {protocol: scorer.decode(case, outputs, protocol) for protocol in protocols}


def _row(scorer: Scorer, case: Any, prediction: Any, protocol: str) -> dict[str, Any]:
    try:
        return scorer.identify(case) | {"protocol": protocol} | scorer.score(case, prediction, protocol)
    except HohonetError as error:
        raise HohonetError(f"{case.id}: {error}") from None
