"""What the datasets' writers share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.home import Home, Style

FINE_LIGHT_FROM = 384


@dataclass(frozen=True)
class Writer(ABC):
    """Writes `homes` homes into `out`, each with about `panoramas` pictures that are `height` pixels high."""

    out: Path
    homes: int
    panoramas: int
    height: int
    seed: int

    style: ClassVar[Style]
    cells_per_panorama: ClassVar[float] = 0.6

    def build_and_write(self, number: int) -> list[str]:
        return self.write_home(self.build(number), number)

    def build(self, number: int) -> Home:
        chance = Chance(f"{type(self).__name__} {self.seed} {number}")
        cells = min(max(round(self.cells_per_panorama * self.panoramas), 4), 14)
        return Home(chance, self.style, cells, self.height >= FINE_LIGHT_FROM)

    @abstractmethod
    def write_home(self, home: Home, number: int) -> list[str]:
        """Write one home, and return its entries in the dataset's lists."""

    @abstractmethod
    def write_lists(self, entries: list[list[str]]) -> None:
        """Write what the homes share, from each one's entries."""

    def by_split(self, entries: list[list[str]], val: float, test: float) -> dict[str, list[str]]:
        """Share the homes out. From three homes on, no split is empty."""
        tested = max(round(test * self.homes), self.homes >= 2)
        trained = self.homes - tested - max(round(val * self.homes), self.homes >= 3)
        spans = {"train": (0, trained), "val": (trained, self.homes - tested), "test": (self.homes - tested, None)}
        return {split: [entry for home in entries[slice(*span)] for entry in home] for split, span in spans.items()}
