"""Seeded choices, in the words that the builders use."""

import random
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

Option = TypeVar("Option")


class Chance(random.Random):
    """Random choices, seeded by text, so that each dataset, seed and home has a stream of its own."""

    def happens(self, probability: float) -> bool:
        """True with this probability."""
        return self.random() < probability

    def pick(self, weights: Mapping[Option, float]) -> Option:
        """One of the keys, as likely as its weight."""
        return self.choices(list(weights), list(weights.values()))[0]

    def either_way(self, limit: float) -> float:
        """A number from -limit to limit."""
        return self.uniform(-limit, limit)

    def uuid(self) -> str:
        """32 hexadecimal digits."""
        return f"{self.getrandbits(128):032x}"

    def arrays(self) -> np.random.Generator:
        """A NumPy generator, seeded from this stream."""
        return np.random.default_rng(self.getrandbits(64))
