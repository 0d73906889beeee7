"""Scoring depth under each protocol, and its gallery."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.geometry.alignment import estimate_levelling
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.tasks.depth.metrics import PROTOCOLS, score_depth
from hohonet.tasks.gallery import NEAR, Gallery, colour_depth
from hohonet.tasks.scorer import Outputs, Scorer

# Turning a picture blurs it, so it is turned at up to this height and reduced afterwards.
TURNING_HEIGHT = 512


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthCase(Record):
    sharper: Callable[[], Record]


class DepthScorer(Scorer):
    label = "depth"
    can_align = True

    def load(self, cache: Cache, item: int) -> DepthCase:
        height = max(self.model.config.height, min(TURNING_HEIGHT, max(cache.heights)))
        return DepthCase(
            **vars(super().load(cache, item)), sharper=lru_cache(partial(cache.read, item, height, ["depth"]))
        )

    def decode(self, case: DepthCase, outputs: Outputs, protocol: str) -> np.ndarray:
        rules = PROTOCOLS[protocol]
        turns = []
        if rules.pitch or rules.roll:
            turns.append(orientation(0.0, *np.radians([rules.pitch, rules.roll])))
        seen = _turn(case.sharper(), turns[0]) if turns else None
        if self.align and (level := estimate_levelling((seen or case.sharper()).image)) is not None:
            seen = _turn(seen or case.sharper(), level)
            turns.insert(0, level)
        if seen is None:
            return outputs["depth"][0]
        (turned,) = self.run([seen.resized(self.model.config.height)])
        return rotate_panorama(turned["depth"][0], np.linalg.multi_dot([np.eye(3), *turns]).T)

    def score(self, case: Record, prediction: np.ndarray, protocol: str) -> dict[str, Any]:
        assert case.depth is not None
        left_out = PROTOCOLS[protocol].skips_validation and case.split == "val"
        return score_depth(prediction, np.zeros_like(case.depth) if left_out else case.depth, protocol)


def _turn(record: Record, axes: np.ndarray) -> Record:
    assert record.depth is not None
    image, depth = rotate_panorama(record.image, axes), rotate_panorama(record.depth, axes, nearest=True)
    return Record(record.id, record.house, record.room, record.split, image, depth)


class DepthGallery(Gallery):
    caption = "Image, truth and prediction. Red is 0.4 m, blue is 10 m, and black is missing."

    def panels(self, case: Record, prediction: np.ndarray) -> list[np.ndarray]:
        assert case.depth is not None
        return [case.image, colour_depth(case.depth), colour_depth(prediction.clip(NEAR))]
