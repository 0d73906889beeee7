"""Where a dataset's files lie on this machine, and which of them its reader is to see."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hohonet.data.source import Source, SourceFile
from hohonet.datasets import PublicFile, dataset_named
from hohonet.errors import HohonetError
from hohonet_pipeline.sources.settings import SOURCES, has_downloader, read_sources


@dataclass(frozen=True)
class _Selection(Source):
    chosen: list[SourceFile] = field(default_factory=list, repr=False)

    @cached_property
    def files(self) -> list[SourceFile]:
        return self.chosen


class Location:
    """Where one dataset's files are, or will be once they are downloaded."""

    def __init__(self, workspace: Path, name: str) -> None:
        sources = read_sources(workspace)
        self.workspace, self.name, self.dataset = workspace, name, dataset_named(name)
        if name not in sources:
            download = f", or `hohonet source {name} --download --accept-terms`" if has_downloader(name) else ""
            raise HohonetError(f"{self.dataset.title} is not in {SOURCES}. Run `hohonet source {name} PATH`{download}")
        self.settings = sources[name]
        self.root = self.settings.folder(workspace, name)
        # Lists are kept apart from the root, because a user's copy is never written to.
        self.public_folder = workspace / "data/raw/public" / name
        borrows = self.dataset.borrows
        self.lender = Location(workspace, borrows.lender) if borrows and borrows.lender in sources else None

    def check_copy(self) -> None:
        if self.settings.path and not self.root.exists():
            raise HohonetError(f"{self.root} does not exist. Correct it with `hohonet source {self.name} PATH`")

    def unaccepted_terms(self) -> list[str]:
        if not self.settings.download or self.settings.accept_terms:
            return []
        return [f"Read {self.dataset.terms}, then run `hohonet source {self.name} --download --accept-terms`"]

    @cached_property
    def own_files(self) -> list[SourceFile]:
        """The files under the root, but for those that no reader opens."""
        self.check_copy()
        if not self.root.exists():
            return []
        unused = re.compile(self.dataset.unused, re.IGNORECASE)
        return [file for file in Source(self.root).files if not unused.search(self._full_name(file))]

    @cached_property
    def lent_files(self) -> list[SourceFile]:
        """The lender's files that this dataset may borrow."""
        if not (self.lender and (borrows := self.dataset.borrows)):
            return []
        return [file for file in self.lender.own_files if re.search(borrows.lent, file.name, re.IGNORECASE)]

    @cached_property
    def public_files(self) -> dict[PublicFile, Path]:
        """The public files that the root lacks, each with its place: beside a copy, or where it is downloaded to."""
        settings, places = self.settings, {}
        pairs = settings.download if settings.official_pairs is None else settings.official_pairs
        for file in [*self.dataset.public, *(self.dataset.pair_files if pairs else [])]:
            if not file.is_among(self.own_files):
                beside = self.root.absolute().parent / file.name
                places[file] = beside if file.sha256 and beside.is_file() else self.public_folder / file.name
        return places

    def whole(self) -> Source:
        """The root and the public files that are there, before any subset is taken."""
        also = [place for place in self.public_files.values() if place.is_file()]
        extra = [file for place in also for file in Source(place).files]
        return _Selection(self.root, also, [*self.own_files, *extra])

    def wanted_parts(self) -> Sequence[str]:
        """The houses or areas that were asked for. None were if all are wanted."""
        share, houses_by_split = self.settings.share, self.dataset.houses_by_split
        if share is None or share == 1 or not houses_by_split:
            return self.settings.houses or self.settings.areas
        splits = houses_by_split(self.whole())
        return [house for houses in splits for house in houses[: math.ceil(round(share * len(houses), 6))]]

    def open(self) -> Source:
        """The subset that was asked for, with the pictures that it has to borrow."""
        whole, borrows = self.whole(), self.dataset.borrows
        files, also = self._subset(whole.files), list(whole.also)
        if self.lender and borrows and (lacking := borrows.labelled(files) - borrows.pictured(files)):
            files += [file for file in self.lent_files if borrows.pictured([file]) & lacking]
            also.append(self.lender.root)
        return _Selection(self.root, also, sorted(files, key=lambda file: file.name))

    def _full_name(self, file: SourceFile) -> str:
        """The root may itself be a house or an area."""
        return f"/{self.root.name}/{file.name}"

    def _subset(self, files: list[SourceFile]) -> list[SourceFile]:
        if not (self.dataset.part and (parts := self.wanted_parts())):
            return list(files)
        by_key = {_key(part): part for part in parts}
        pattern = re.compile(self.dataset.part.format(f"0*(?P<part>{'|'.join(map(re.escape, by_key))})"), re.IGNORECASE)
        lists = tuple(f"/{file.name}" for file in self.dataset.public)
        kept, absent = [], set(by_key)
        for file in files:
            if match := pattern.search(self._full_name(file)):
                absent.discard(_key(match["part"]))
            if match or f"/{file.name.lower()}".endswith(lists):
                kept.append(file)
        if absent and not self.settings.share:
            names = ", ".join(by_key[key] for key in sorted(absent))
            raise HohonetError(f"{SOURCES} asks for {names} of {self.dataset.title}, which {self.root} does not hold")
        return kept


def _key(part: str) -> str:
    """A house or area as it is compared: without letter case or leading zeros."""
    return str(int(part)) if part.isdecimal() else part.lower()


def open_source(workspace: Path, dataset: str) -> Source:
    """What the reader is to see: the root, the public lists and borrowed pictures, in the subset."""
    location = Location(workspace, dataset)
    if location.settings.download and not location.root.exists() and not location.lender:
        raise HohonetError(
            f"{location.dataset.title} is not in {location.root}. Run `dvc repro -f -s source@{dataset}`"
        )
    return location.open()
