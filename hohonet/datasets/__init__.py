"""The datasets. Each is one folder: `reader.py`, `writer.py` for synthetic homes, and `INFO` in its `__init__.py`.

Planning reads `INFO` on every run, so an `__init__.py` imports neither torch, pandas nor OpenCV.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import PurePosixPath

from hohonet import plugins
from hohonet.data.source import Source, SourceFile


@dataclass(frozen=True)
class Host:
    """A base address, which the environment variable replaces."""

    variable: str
    default: str | None = None


GITHUB = Host("HOHONET_LISTS_URL", "https://raw.githubusercontent.com")


@dataclass(frozen=True)
class PublicFile:
    """A list or a zip of labels that anyone may download. A zip is recognised by its `members`, packed or not."""

    path: str
    sha256: str | None
    members: str | None = None
    host: Host = GITHUB

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def is_among(self, files: Sequence[SourceFile]) -> bool:
        pattern = re.compile(f"(^|/){self.members or re.escape(self.name)}$", re.IGNORECASE)
        return any(pattern.search(file.name) for file in files)


@dataclass(frozen=True)
class Borrowing:
    """How a dataset of labels takes the pictures that it lacks from the dataset `lender`."""

    lender: str
    lent: str  # a pattern for the lender's files that may be taken
    labelled: Callable[[Sequence[SourceFile]], set[str]]  # the ids of the panoramas that these files label
    pictured: Callable[[Sequence[SourceFile]], set[str]]  # and of those that they show


@dataclass(frozen=True)
class DatasetInfo:
    """What is known of a dataset without opening it. Patterns are searched for in a file's path, in any letter case."""

    title: str
    terms: str = "its terms of use"  # what a user accepts before a download
    panoramas: int | None = None  # in the whole dataset
    bytes_per_pixel: int = 8  # in a cache: 3 of colour, 4 of depth and 1 of class

    # The data report sets these beside its own counts, by split or subset.
    published_panoramas: Mapping[str, int] = field(default_factory=dict)
    published_houses: Mapping[str, int] = field(default_factory=dict)
    about_counts: str = ""
    # For each split or subset that shares houses with another, the groups of houses that it draws on.
    overlaps: Mapping[str, set[str]] = field(default_factory=dict)

    sign: tuple[str, str] | None = None  # a pattern for what every copy holds, and the same in words
    unused: str = r"(?!)"  # a pattern for what a full copy holds and the reader never opens
    public: Sequence[PublicFile] = ()
    borrows: Borrowing | None = None

    # Each of these gives the dataset a key in local/sources.yaml.
    part: str | None = None  # `houses`: a pattern for the files of the house, or area, that is put in place of {}
    house_digits: int = 0  # a house that is a number is padded to this many
    areas: Sequence[str] = ()  # `areas`, in place of `houses`
    houses_by_split: Callable[[Source], list[list[str]]] | None = None  # `share`: each split's, in order
    pair_files: Sequence[PublicFile] = ()  # `official_pairs`


def find_info(name: str) -> DatasetInfo | None:
    """The `INFO` of the dataset of this name, built in or a plugin, if it is a folder that has one."""
    if name.lower().replace("-", "_") not in plugins.names(__name__, packages=True):
        return None
    return getattr(import_module(plugins.module_name(__name__, name, "dataset")), "INFO", None)


def dataset_named(name: str) -> DatasetInfo:
    """What is known of a dataset. Any other name stands for the user's own data, of which nothing is.

    >>> dataset_named("zind").title, dataset_named("my_photos").panoramas
    ('ZInD', None)
    """
    return find_info(name) or DatasetInfo(name)


def pinned(commit: str, checksums: Mapping[str, str]) -> list[PublicFile]:
    """Files on GitHub, from their paths and SHA-256. `commit` is `OWNER/REPOSITORY/HASH`."""
    return [PublicFile(f"{commit}/{path}", sha256) for path, sha256 in checksums.items()]
