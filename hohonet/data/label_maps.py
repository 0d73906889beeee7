"""Label maps: grey or palette pictures of class numbers."""

import numpy as np

from hohonet.data.classes import UNLABELLED
from hohonet.data.images import read_values
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError


def read_classes(file: SourceFile, first: int, count: int, advice: str = "") -> np.ndarray:
    """(H, W) uint8 from 0. The file numbers its `count` classes from `first`; `advice` is for one that has others."""
    stored = read_values(file)
    if stored.ndim == 3 and (stored[..., :3] == stored[..., :1]).all():
        stored = stored[..., 0]
    if stored.ndim != 2:
        raise HohonetError(f"{file} holds colours; a label map is a grey or palette picture of class numbers")
    classes = np.where((stored == UNLABELLED) | (stored < first), UNLABELLED, stored.astype(np.int32) - first)
    if (strange := stored[(classes >= count) & (classes != UNLABELLED)]).size:
        raise HohonetError(
            f"{file} holds the class {strange[0]}; classes are {first} to {first + count - 1}, "
            f"and {UNLABELLED} is unlabelled{advice}"
        )
    return classes.astype(np.uint8)
