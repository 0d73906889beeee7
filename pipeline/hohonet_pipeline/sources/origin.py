"""A dataset as the workspace's settings describe it: which files, from where, and what is still missing."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

from hohonet import plugins
from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet_pipeline.sources.catalog import LABEL, PAIR_FILES, PublicFile, dataset_named
from hohonet_pipeline.sources.settings import SOURCES, read_sources

DOWNLOADERS = "hohonet_pipeline.sources.downloaders"
LAYOUTS, SKYBOXES = "matterport_layout", "matterport3d"
# A skybox's face, or an aligned `<house>_<uuid>.png`. UniFuse's stitched `<uuid>.jpg` is neither.
_PICTURE = re.compile(r"([0-9a-f]{32})_skybox\d_sami\.jpg$|_([0-9a-f]{32})\.(?:jpe?g|png)$", re.IGNORECASE)


@dataclass(frozen=True)
class _Selection(Source):
    chosen: list[SourceFile] = field(default_factory=list, repr=False)

    @cached_property
    def files(self) -> list[SourceFile]:
        return self.chosen


class Origin:
    """Where one dataset's files are, or will be once they are downloaded."""

    def __init__(self, workspace: Path, name: str) -> None:
        sources = read_sources(workspace)
        self.workspace, self.name, self.dataset = workspace, name, dataset_named(name)
        if name not in sources:
            download = f", or `hohonet source {name} --download --accept-terms`" if self.dataset.terms else ""
            raise HohonetError(f"{self.dataset.title} is not in {SOURCES}. Run `hohonet source {name} PATH`{download}")
        self.settings = sources[name]
        self.root = self.settings.folder(workspace, name)
        # Lists are kept apart from the root, because a user's copy is never written to.
        self.public_folder = workspace / "data/raw/public" / name
        self.lender = Origin(workspace, SKYBOXES) if name == LAYOUTS and SKYBOXES in sources else None

    @property
    def downloader(self) -> ModuleType | None:
        """Its module in `downloads.datasets`, if any of it may be downloaded."""
        if self.settings.download or (self.lender and self.lender.settings.download):
            return import_module(plugins.module_name(DOWNLOADERS, self.name, "dataset"))
        return None

    def check_copy(self) -> None:
        if self.settings.path and not self.root.exists():
            raise HohonetError(f"{self.root} does not exist. Correct it with `hohonet source {self.name} PATH`")

    def unaccepted_terms(self) -> list[str]:
        if not self.settings.download or self.settings.accept_terms:
            return []
        return [f"Read {self.dataset.terms}, then run `hohonet source {self.name} --download --accept-terms`"]

    @cached_property
    def own_files(self) -> list[SourceFile]:
        self.check_copy()
        if not self.root.exists():
            return []
        unused = re.compile(self.dataset.unused, re.IGNORECASE)
        return [file for file in Source(self.root).files if not unused.search(self._full_name(file))]

    @property
    def skyboxes(self) -> list[SourceFile]:
        return [file for file in self.own_files if file.name.lower().endswith("_sami.jpg")]

    def pictures(self) -> set[str]:
        """The uuids of the Matterport panoramas that are at hand, its own or its lender's."""
        return pictured([*self.own_files, *(self.lender.skyboxes if self.lender else [])])

    @cached_property
    def public_files(self) -> dict[PublicFile, Path]:
        """The public files that the root lacks, each with its place: beside a copy, or where it is downloaded to."""
        settings, places = self.settings, {}
        pairs = settings.download if settings.official_pairs is None else settings.official_pairs
        for file in [*self.dataset.public, *(PAIR_FILES if pairs and self.name == "zind" else [])]:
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
        share = self.settings.share
        if share is None or share == 1:
            return self.settings.houses or self.settings.areas
        file = self.whole().require("zind_partition.json", "The download stage fetches it.")
        try:
            splits = [sorted(str(home).zfill(4) for home in homes) for homes in file.read_json().values()]
        except (AttributeError, TypeError):
            raise HohonetError(f"{file} must map train, val and test to lists of homes") from None
        return [home for homes in splits for home in homes[: math.ceil(round(share * len(homes), 6))]]

    def open(self) -> Source:
        whole = self.whole()
        files, also = self._subset(whole.files), list(whole.also)
        if self.lender and (lacking := {uuid for uuid, _ in labels(files)} - pictured(files)):
            files += [file for file in self.lender.skyboxes if pictured([file]) & lacking]
            also.append(self.lender.root)
        return _Selection(self.root, also, sorted(files, key=lambda file: file.name))

    def _full_name(self, file: SourceFile) -> str:
        """The root may itself be a house or an area."""
        return f"/{self.root.name}/{file.name}"

    def _subset(self, files: list[SourceFile]) -> list[SourceFile]:
        if not (parts := self.wanted_parts()):
            return list(files)
        by_key = {_key(part): part for part in parts}
        pattern = re.compile(self.dataset.part.format(f"(?P<part>{'|'.join(map(re.escape, by_key))})"), re.IGNORECASE)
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
    """ZInD's home 0000 is also spelled 000."""
    return str(int(part)) if part.isdecimal() else part.lower()


def labels(files: Sequence[SourceFile]) -> list[tuple[str, str]]:
    """The uuid and the house of each MatterportLayout label."""
    matches = (re.fullmatch(LABEL, file.name.rpartition("/")[2], re.IGNORECASE) for file in files)
    return [(match["uuid"].lower(), match["house"]) for match in matches if match]


def pictured(files: Sequence[SourceFile]) -> set[str]:
    """The uuids of the Matterport panoramas of which there is a picture."""
    return {(match[1] or match[2]).lower() for file in files if (match := _PICTURE.search(file.name))}


def open_source(workspace: Path, dataset: str) -> Source:
    """What the reader is to see: the root, the public lists and borrowed skyboxes, in the subset."""
    origin = Origin(workspace, dataset)
    if origin.settings.download and not origin.root.exists() and not origin.lender:
        raise HohonetError(f"{origin.dataset.title} is not in {origin.root}. Run `dvc repro -f -s source@{dataset}`")
    return origin.open()


def missing(workspace: Path, dataset: str) -> list[str]:
    """What the user still has to do before the dataset's download stage can run."""
    steps = []
    try:
        origin = Origin(workspace, dataset)
        origin.check_copy()
        steps += origin.unaccepted_terms()
        if dataset == LAYOUTS and not (origin.downloader or origin.pictures()):
            steps.append(f"{origin.root} holds no pictures. For skyboxes, set {SKYBOXES} to a raw copy or a download")
        if origin.downloader:
            origin.downloader.check_access(origin)
    except HohonetError as error:
        steps.append(str(error))
    return steps


def download_size(workspace: Path, dataset: str) -> int:
    """Roughly how many bytes of disk the rest of the download will take."""
    try:
        origin = Origin(workspace, dataset)
        return origin.downloader.size(origin) if origin.downloader else 0
    except HohonetError:
        return 0  # `missing` names the cause
