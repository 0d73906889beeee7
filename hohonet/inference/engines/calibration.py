"""Choosing the pictures from which int8 learns its ranges, and those on which its cost is measured."""

import hashlib
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from hohonet.inference.engines.engine import Pictures, single_inputs

Inputs = list[np.ndarray]

MAX_PICTURES = 24
HOLD_OUT_EVERY = 4
MIN_VIEWS = 8
GAMMAS = (1.0, 1.0, 0.7, 1.4)
# In grey levels. The ranges of a blank picture would ruin every later one.
MIN_CONTRAST = 8.0


@dataclass(frozen=True, eq=False)
class Calibration:
    used: list[Inputs]
    held_out: list[Inputs]

    @classmethod
    def of(cls, images: Pictures, depths: Pictures | None) -> "Calibration | None":
        """None if no picture shows anything."""
        usable = [inputs for inputs in single_inputs(images, depths) if _contrast(inputs[0][0]) >= MIN_CONTRAST]
        if not usable:
            return None
        used = [usable[place] for place in np.linspace(0, len(usable) - 1, min(len(usable), MAX_PICTURES), dtype=int)]
        every = slice(HOLD_OUT_EVERY - 1, None, HOLD_OUT_EVERY)
        held_out = used[every]
        del used[every]
        return cls(used, held_out)

    def views(self) -> list[Inputs]:
        """Each picture once; too few are also rolled, flipped, lightened and darkened."""
        extra = islice(cycle(self.used), max(0, MIN_VIEWS - len(self.used)))
        return self.used + [_vary(inputs, number) for number, inputs in enumerate(extra, start=1)]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for inputs in (*self.used, *self.held_out):
            for part in inputs:
                digest.update(part.data)
        return digest.hexdigest()


def _contrast(image: np.ndarray) -> float:
    return float(image[::4, ::4].std(axis=(0, 1)).max())


def _vary(inputs: Inputs, number: int) -> Inputs:
    shift, direction = number * inputs[0].shape[2] // (MIN_VIEWS + 1), (-1) ** number
    image, *depth = (np.roll(part[:, :, ::direction], shift, axis=2) for part in inputs)
    levels = 255 * np.linspace(0, 1, 256) ** GAMMAS[number % len(GAMMAS)]
    return [levels.round().astype(np.uint8)[image], *depth]
