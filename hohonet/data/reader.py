"""What a dataset must provide to be prepared."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from hohonet import plugins
from hohonet.data.record import Record
from hohonet.data.source import Source, Unread
from hohonet.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

READERS = "hohonet.data.readers"
UNASSIGNED = "unassigned"


@dataclass(frozen=True)
class Sample:
    """A panorama not yet decoded. `load(height)` runs in a worker, so it is a `partial` of a plain function.

    It may return any size, and raises `HohonetError` if the sample is damaged. `drawn` says that nobody named its
    split, so the reader drew one.
    """

    id: str
    load: Callable[[int], Record]
    drawn: bool = False


@dataclass(frozen=True)
class Reject:
    """A panorama that is left out: damaged, or `by_rule` of the dataset itself."""

    id: str
    cause: str
    by_rule: bool = False


@dataclass(frozen=True)
class Remark:
    """A sentence about the whole dataset that whoever prepares it should read."""

    text: str


class Reader(Settings):
    """A dataset's format. Its fields are the options that users may set."""

    title: ClassVar[str]

    @abstractmethod
    def scan(self, source: Source) -> Iterator[Sample | Reject | Unread | Remark]:
        """List the panoramas, in a fixed order, without decoding any. It may also name files that it passes over."""

    def tables(self, source: Source, index: "pd.DataFrame") -> dict[str, "pd.DataFrame"]:
        """Further tables for the cache, by name, made from its finished index."""
        return {}


def reader_module(name: str) -> str:
    return plugins.module_name(READERS, name, "dataset")


def make_reader(name: str, options: dict[str, Any] | None = None) -> Reader:
    return plugins.subclass_in(reader_module(name), Reader).parse(options or {}, name)
