"""Seeded choices, in the words that the builders use."""

import random
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

Option = TypeVar("Option")


class Chance(random.Random):
    """Seeded by text, so that each dataset, seed and home has a stream of its own."""

    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, weights: Mapping[Option, float]) -> Option:
        return self.choices(list(weights), list(weights.values()))[0]

    def either_way(self, limit: float) -> float:
        return self.uniform(-limit, limit)

    def uuid(self) -> str:
        return f"{self.getrandbits(128):032x}"

    def arrays(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))
