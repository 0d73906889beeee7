"""The cache: a Parquet index beside NPZ shards of pixels. The format is in docs/formats.md."""

import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.files import check_version, digest
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose

FORMAT_VERSION = 1
INDEX = "panoramas.parquet"
DESCRIPTION = "cache.json"
PIXELS = ("image", "depth", "semantic")
# Tables of what is not in the cache. No digest covers them.
REJECTS, UNREAD = "rejects", "unread"
EVERY_SPLIT = "all"

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "source": pa.string(),
        "house": pa.string(),
        "room": pa.string(),
        "split": pa.string(),
        "subsets": pa.list_(pa.string()),
        "notes": pa.list_(pa.string()),
        "shard": pa.string(),
        "slot": pa.int32(),
        "has_depth": pa.bool_(),
        "has_semantic": pa.bool_(),
        "has_layout": pa.bool_(),
        "floor": pa.list_(pa.float64()),
        "height": pa.float64(),
        "camera_height": pa.float64(),
        "scale_assumed": pa.bool_(),
        "pose": pa.list_(pa.float64()),
    }
)


class _Description(BaseModel):
    """What `cache.json` must hold. It may hold more."""

    model_config = ConfigDict(strict=True, defer_build=True)

    dataset: str
    title: str
    heights: list[PositiveInt] = Field(min_length=1)
    options: dict[str, Any]
    synthetic: bool
    subset: str | None
    content: str
    parts: dict[str, str]
    drawn_split: bool = False
    remarks: list[str] = []


class Cache:
    """A prepared dataset, opened from its folder. Only the index is held in memory; each read opens one shard.

    A panorama's position is its row in `index`. `heights` are those at which its pixels are stored.

    >>> cache = Cache("cache")  # as `hohonet prepare ... --out cache` wrote it
    >>> position = cache.select(["train"], having=["depth"])[0]
    >>> cache.read(position, height=32).image.shape
    (32, 64, 3)
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        if not (self.folder / DESCRIPTION).is_file():
            raise HohonetError(f"{folder} is not a prepared dataset: it has no {DESCRIPTION}. See `hohonet prepare`")
        self.description = _read_description(self.folder)
        self.heights: list[int] = self.description["heights"]

    @cached_property
    def index(self) -> pd.DataFrame:
        """One row for each panorama, with the columns of `SCHEMA`."""
        index = _read_table(self.folder / INDEX)
        if lacking := [name for name in SCHEMA.names if name not in index]:
            raise _damaged(self.folder / INDEX, f"it has no column {lacking[0]}")
        return index

    def __len__(self) -> int:
        return len(self.index)

    def has_table(self, name: str) -> bool:
        """Whether `table` has one of this name."""
        return (self.folder / f"{name}.parquet").is_file()

    def table(self, name: str) -> pd.DataFrame:
        """A further table that was prepared with the panoramas, such as `rejects` or `pairs`."""
        if not self.has_table(name):
            raise HohonetError(f"{self.folder} has no table of {name}")
        return _read_table(self.folder / f"{name}.parquet")

    def select(self, splits: Sequence[str], having: Sequence[str] = ()) -> np.ndarray:
        """(N,) the positions of the panoramas in any of these splits or subsets that have all these labels."""
        index, wanted = self.index, set(splits)
        chosen = index["split"].isin(wanted) | ~index["subsets"].map(wanted.isdisjoint).astype(bool)
        chosen |= EVERY_SPLIT in wanted
        if not chosen.any():
            known = ", ".join([*sorted({*index["split"], *index["subsets"].explode().dropna()}), EVERY_SPLIT])
            raise HohonetError(f"{self.folder} has no panorama in {' or '.join(splits)}; its splits are {known}")
        for label in having:
            chosen &= index[f"has_{label}"]
            if not chosen.any():
                raise HohonetError(f"no panorama in {' or '.join(splits)} of {self.folder} has {label} labels")
        return np.flatnonzero(chosen)

    def read(self, position: int, height: int | None = None, labels: Sequence[str] = PIXELS) -> Record:
        """The record at a position, at `height` or the largest stored. Depth and classes are read if in `labels`."""
        height = height or max(self.heights)
        stored = self._stored_for(height)
        row = {name: column[position] for name, column in self._columns.items()}
        fields = ["image", *(field for field in PIXELS[1:] if field in labels and row[f"has_{field}"])]
        try:
            with np.load(self.folder / row["shard"]) as shard:
                pixels = {field: shard[f"{row['slot']}/{stored}/{field}"] for field in fields}
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise _damaged(self.folder / row["shard"], error) from None
        return Record(
            **{name: row[name] for name in ("id", "house", "room", "split")},
            **pixels,
            layout=layout_of(row),
            pose=pose_of(row),
            subsets=tuple(row["subsets"]),
            notes=tuple(row["notes"]),
        ).resized(height)

    def picture_checksums(self) -> list[int]:
        """The CRC-32 of each picture's stored pixels. The shards list them, so no picture is read."""
        checksums = [0] * len(self)
        for name, positions in self.index.groupby("shard").indices.items():
            try:
                with zipfile.ZipFile(self.folder / name) as shard:
                    for position in positions:
                        member = f"{self._columns['slot'][position]}/{max(self.heights)}/image.npy"
                        checksums[position] = shard.getinfo(member).CRC
            except (OSError, KeyError, zipfile.BadZipFile) as error:
                raise _damaged(self.folder / name, error) from None
        return checksums

    def fingerprint(self, height: int, tables: Sequence[str] = ()) -> str:
        """A hash of the index, the pixels read at this height and these tables. Nothing else changes it."""
        parts = self.description["parts"]
        return digest([parts.get(name) for name in ("index", str(self._stored_for(height)), *tables)])

    def _stored_for(self, height: int) -> int:
        if height > max(self.heights):
            raise HohonetError(f"{self.folder} holds heights up to {max(self.heights)}; prepare it at {height}")
        return min(size for size in self.heights if size >= height)

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {name: column.to_numpy() for name, column in self.index.items()}


def store(shard: zipfile.ZipFile, slot: int, record: Record, heights: Iterable[int]) -> None:
    """Add a record's pixels to an open shard. They are not compressed: training reads each one every epoch."""
    for height in heights:
        resized = record.resized(height)
        for field in PIXELS:
            if (pixels := getattr(resized, field)) is not None:
                with shard.open(zipfile.ZipInfo(f"{slot}/{height}/{field}.npy"), "w") as member:
                    np.lib.format.write_array(member, np.ascontiguousarray(pixels))


def checksums(shard: zipfile.ZipFile, height: int) -> list[int]:
    """The CRC-32 of each array of pixels that a shard holds at one height."""
    return [member.CRC for member in shard.infolist() if member.filename.split("/")[1] == str(height)]


def index_row(record: Record, source: str, shard: str, slot: int) -> dict[str, Any]:
    """A record's row of the index. `source` is its dataset's name, and `shard` and `slot` say where its pixels are."""
    layout, pose = record.layout, record.pose
    row = {name: getattr(record, name) for name in ("id", "house", "room", "split", "subsets", "notes")}
    row |= {f"has_{name}": getattr(record, name) is not None for name in ("depth", "semantic", "layout")}
    row |= {"source": source, "shard": shard, "slot": slot, "pose": pose and [pose.x, pose.y, pose.angle]}
    if layout is not None:
        row |= {"floor": layout.floor.ravel().tolist(), "height": layout.height}
        row |= {"camera_height": layout.camera_height, "scale_assumed": layout.scale_assumed}
    return row


def layout_of(row: Mapping[str, Any]) -> Layout | None:
    """The layout in a row of the index, or None."""
    if not row["has_layout"]:
        return None
    floor = np.reshape(row["floor"], (-1, 2))
    return Layout(floor, float(row["height"]), float(row["camera_height"]), bool(row["scale_assumed"]))


def pose_of(row: Mapping[str, Any]) -> Pose | None:
    """The pose in a row of the index, or None."""
    return None if row["pose"] is None else Pose(*map(float, row["pose"]))


def evenly(positions: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the positions, spread evenly, and so over the houses: the middle of each of that many runs."""
    count = min(most, len(positions))
    return positions[(2 * np.arange(count) + 1) * len(positions) // (2 * count or 1)]


def _read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    try:
        description: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise _damaged(path, error) from None
    check_version(description, FORMAT_VERSION, folder)
    try:
        checked = _Description.model_validate(description)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _damaged(path, f"{problem['loc'][0]}: {problem['msg'].lower()}") from None
    # Without its digests, one cache would have the fingerprint of another.
    if lacking := [name for name in ("index", *map(str, checked.heights)) if name not in checked.parts]:
        raise _damaged(path, f"parts: it has no digest of {lacking[0]}")
    return description


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: object) -> HohonetError:
    return HohonetError(f"{path} is damaged ({error}); prepare the data again")
