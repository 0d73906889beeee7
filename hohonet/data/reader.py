"""What a dataset must provide to be prepared, and what each of its records must satisfy."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import shapely

from hohonet import plugins
from hohonet.data.label_files import known_depth
from hohonet.data.record import UNLABELLED, Record
from hohonet.data.source import Source, Unread
from hohonet.errors import HohonetError
from hohonet.geometry.sphere import check_panorama, check_rgb
from hohonet.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


DATASETS = "hohonet.datasets"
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
    """A dataset's format. Its fields are the options that users may set.

    It is defined in `reader.py` of the dataset's folder, or in a plugin's one file.
    """

    title: ClassVar[str]
    # Set where the houses have the same names in every copy. Datasets that show the same houses share a family.
    # Checkpoints store it, to know their training houses again in any other cache.
    house_family: ClassVar[str | None] = None

    @abstractmethod
    def scan(self, source: Source) -> Iterator[Sample | Reject | Unread | Remark]:
        """List the panoramas, in a fixed order, without decoding any. It may also name files that it passes over."""

    def tables(self, source: Source, index: "pd.DataFrame") -> dict[str, "pd.DataFrame"]:
        """Further tables for the cache, by name, made from its finished index."""
        return {}


def reader_module(name: str) -> str:
    """The module that defines the dataset's `Reader`."""
    module = plugins.module_name(DATASETS, name, "dataset")
    return plugins.part_of(module, "reader") or module


def make_reader(name: str, options: dict[str, Any] | None = None) -> Reader:
    """The dataset's reader with these options.

    >>> make_reader("folder").house_family is None
    True
    """
    return plugins.subclass_in(reader_module(name), Reader).parse(options or {}, name)


def sound_record(record: Record) -> Record:
    """The record, with 0 wherever its depth is missing. Raises `HohonetError` if a part of it cannot be used."""
    check_rgb(record.image)
    if record.layout is not None and not (floor := record.layout.polygon).is_valid:
        raise HohonetError(
            f"its layout's walls cross or lie on each other ({shapely.is_valid_reason(floor)}); "
            "list the corners in their order around the room"
        )
    if (classes := record.semantic) is not None:
        _check_map(classes, "its label map", "ui", "whole numbers")
        if classes.min() < 0 or classes.max() > UNLABELLED:
            raise HohonetError(f"its label map holds numbers outside 0 to {UNLABELLED}, which is unlabelled")
    if record.depth is None:
        return record
    _check_map(record.depth, "its depth", "f", "metres, as floats")
    return replace(record, depth=known_depth(record.depth))


def _check_map(values: np.ndarray, name: str, kinds: str, meaning: str) -> None:
    if np.ndim(values) != 2 or values.dtype.kind not in kinds:
        raise HohonetError(f"{name} must be an (H, 2H) array of {meaning}, not {values.dtype} of shape {values.shape}")
    check_panorama(values, name)
