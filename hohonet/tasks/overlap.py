"""How much of what was scored had been seen in training."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Overlap:
    """Counts of panoramas. Unless it is `complete`, more was seen than is recorded, so they are a minimum."""

    scored: int
    pictures: int  # that were trained on
    housemates: int  # other pictures of a house that was trained on
    complete: bool
    example: str | None = None  # the id of one that overlaps

    @property
    def count(self) -> int:
        return self.pictures + self.housemates

    def describe(self) -> str:
        if not self.count:
            unknown = "unknown, since these weights have no record of all that they were trained on"
            return f"none of the {self.scored:,} panoramas, and none of their houses" if self.complete else unknown
        parts = [f"{self.pictures:,} trained on"] if self.pictures else []
        parts += [f"{self.housemates:,} from a house that was trained on"] if self.housemates else []
        share = f"{'' if self.complete else 'at least '}{self.count:,} of the {self.scored:,} panoramas"
        return f"{share} ({', '.join(parts)}), such as {self.example}"

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))
