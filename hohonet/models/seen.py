"""The record of what a network was trained on. Its checkpoint keeps it; the format is in docs/formats.md."""

import base64
from dataclasses import dataclass
from typing import Any

MARK_BYTES = 28


@dataclass(frozen=True)
class Seen:
    """`hohonet.training.seeing` makes one, and `hohonet.training.recognising` looks for test data in it."""

    pictures: frozenset[bytes] = frozenset()  # a mark of MARK_BYTES for each, made from its look
    houses: frozenset[str] = frozenset()  # only those of published datasets, whose names mean the same everywhere
    real: bool = False  # whether any of it was not synthetic
    complete: bool = True  # false if a training went on from weights that had no record

    @property
    def is_synthetic(self) -> bool:
        """Whether the weights are known to come from no dataset that has terms of use."""
        return self.complete and not self.real

    def __or__(self, other: "Seen") -> "Seen":
        pictures, houses = self.pictures | other.pictures, self.houses | other.houses
        return Seen(pictures, houses, self.real or other.real, self.complete and other.complete)

    def to_json(self) -> dict[str, Any]:
        """Sorted, since equal trainings must give equal files."""
        pictures = base64.b64encode(b"".join(sorted(self.pictures))).decode()
        return {"pictures": pictures, "houses": sorted(self.houses), "real": self.real, "complete": self.complete}

    @classmethod
    def from_json(cls, values: Any) -> "Seen":
        """Raises `ValueError` if they are damaged."""
        match values:
            case {"pictures": str(text), "houses": list(houses), "real": bool(real), "complete": bool(complete)}:
                marks = base64.b64decode(text, validate=True)
                if len(marks) % MARK_BYTES == 0:
                    pictures = (marks[start : start + MARK_BYTES] for start in range(0, len(marks), MARK_BYTES))
                    return cls(frozenset(pictures), frozenset(map(str, houses)), real, complete)
        raise ValueError("its record of what it was trained on is damaged")


# Stands for weights that have no record, such as the authors'.
UNKNOWN = Seen(complete=False)
