"""Writing synthetic homes in a dataset's own format, and what the datasets' writers share."""

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from filelock import FileLock
from pydantic import Field

from hohonet import plugins
from hohonet.data.reader import DATASETS
from hohonet.data.source import SYNTHETIC_MARKER
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.home import Home, Style
from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet.parallel import run_jobs
from hohonet.settings import Settings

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
        """Build home `number` and write it. Returns its entries in the dataset's lists."""
        return self.write_home(self.build(number), number)

    def build(self, number: int) -> Home:
        """Home `number`, drawn from the seed and the name of the writer's class."""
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


class Homes(Settings):
    """How much to generate. `panoramas` is per home, roughly; `height` is a panorama's, in pixels."""

    homes: int = Field(ge=1, le=10_000)
    panoramas: int = Field(ge=1, le=200)
    height: int = Field(ge=16, le=2048)
    seed: int = 0


def writer_module(dataset: str) -> str:
    """The module that defines the dataset's `Writer`."""
    module = plugins.module_name(DATASETS, dataset, "synthetic dataset")
    return plugins.part_of(module, "writer") or module


def generate(dataset: str, out: Path, settings: Homes, workers: int | None = None) -> None:
    """Write homes in the dataset's format to `out`, which appears only when whole. `workers` changes no byte."""
    writer_class = plugins.subclass_in(writer_module(dataset), Writer)
    out = out.resolve()
    _refuse_to_overwrite(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(out) as scratch:
        writer = writer_class(scratch / "homes", **settings.model_dump())
        entries = run_jobs(writer.build_and_write, range(settings.homes), f"Building homes for {dataset}", workers)
        writer.write_lists(list(entries))
        write_json(
            writer.out / SYNTHETIC_MARKER, {"dataset": dataset, **settings.model_dump(), "files": _files(writer.out)}
        )
        _refuse_to_overwrite(out)
        if out.exists():
            shutil.rmtree(out)
        writer.out.rename(out)


@contextmanager
def _scratch_beside(out: Path) -> Iterator[Path]:
    """Always the same folder, so that the next run clears what a killed one left."""
    scratch = out.with_name(f".{out.name}.unfinished")
    with FileLock(f"{scratch}.lock"):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _refuse_to_overwrite(out: Path) -> None:
    if out.is_file():
        raise HohonetError(f"{out} is a file; choose a new or empty folder")
    try:
        ours = {SYNTHETIC_MARKER, *json.loads((out / SYNTHETIC_MARKER).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if foreign := [name for name in _files(out) if name not in ours]:
        raise HohonetError(f"{out} holds files that were not generated ({foreign[0]}); choose another folder")
