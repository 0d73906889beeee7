"""The user's own panoramas, with any of depth, label maps and corner files. See docs/own-data.md."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Literal, Self

import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hohonet.data import class_lists, folder_splits
from hohonet.data.classes import CLASSES
from hohonet.data.folder_files import explain, sort_files
from hohonet.data.folder_records import Encoding, load_record
from hohonet.data.gpano import parse_field_of_view
from hohonet.data.images import SUFFIXES
from hohonet.data.reader import UNASSIGNED, Reader, Reject, Remark, Sample
from hohonet.data.source import Source, Unread
from hohonet.data.split_lists import SplitLists, refuse_unread_lists
from hohonet.data.split_names import plain_split
from hohonet.errors import HohonetError
from hohonet.geometry.layout import CORNER_FILE_HEIGHT

# A link with one of these, or with none, stands for data. Another that is broken is only named.
DATA_SUFFIXES = ("", *SUFFIXES, ".npy", ".exr", ".txt", ".csv", ".json", ".zip", ".tar")


class Folder(Reader):
    title = "own data"

    depth_scale: PositiveFloat = 1000  # units per metre, where depth is stored as whole numbers
    first_class: int = Field(0, ge=0, le=1)  # 1 where label maps keep 0 for unlabelled
    corner_height: PositiveInt = CORNER_FILE_HEIGHT  # of the picture whose pixels the corner files count
    camera_height: PositiveFloat | None = None
    field_of_view: str | None = None  # in degrees, such as "360x100", of pictures with no metadata to place them
    house: Literal["auto", "picture", "folder"] = "auto"  # what a split must not divide
    seed: int = 0
    val_share: float = Field(0.1, ge=0, le=1)
    test_share: float = Field(0.1, ge=0, le=1)

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.val_share + self.test_share > 1:
            raise ValueError("val_share and test_share add up to more than 1")
        return self

    def scan(self, source: Source) -> Iterator[Sample | Reject | Unread | Remark]:
        yield from _unreached(source)
        classes = class_lists.listed_classes(source, self.first_class)
        contents = sort_files(source.files, has_classes=bool(classes))
        folders = folder_splits.SplitFolders(contents.pictures)
        by_folder = folder_splits.splits_of_folders(contents.pictures, folders)
        lists = SplitLists(contents.others, contents.pictures, only_plain=bool(by_folder))
        yield from contents.rejects
        yield from contents.unread
        yield from (explain(file) for file in contents.others if file not in lists.used)

        # Lists come first. Folders give the splits that have no list, and the root's own name comes last.
        listed = set(lists.splits.values())
        splits = {name: split for name, split in by_folder.items() if split not in listed} | lists.splits
        splits = splits or folder_splits.splits_of_roots(contents.pictures)
        houses = {name: self._house_of(name, folders) for name in contents.panoramas}
        if drawn := not splits:
            refuse_unread_lists(contents.others)
            houses = folder_splits.houses_to_draw(houses) if self.house == "auto" else houses
            shared = folder_splits.shared_folder(houses)
            keys = {name: house.removeprefix(shared) for name, house in houses.items()}
            splits = folder_splits.draw_splits(keys, self.seed, self.val_share, self.test_share)
        elif self.house == "auto":
            yield from _divided_folders(splits, folders)
        yield from _surprises(contents.panoramas, splits, by_folder)
        if classes:
            yield Remark(
                f"The classes are {', '.join(f'{n} {name}' for n, name in enumerate(classes, self.first_class))}."
            )

        count = len(classes or CLASSES)
        window = parse_field_of_view(self.field_of_view)
        encoding = Encoding(self.depth_scale, self.first_class, count, self.corner_height, self.camera_height, window)
        for name, files in contents.panoramas.items():
            names = (name, houses[name], name, splits.get(name, UNASSIGNED))
            yield Sample(name, partial(load_record, encoding, files, names), drawn)

    def tables(self, source: Source, index: pd.DataFrame) -> dict[str, pd.DataFrame]:
        names = class_lists.listed_classes(source, self.first_class)
        return {class_lists.TABLE: pd.DataFrame({"name": names})} if names else {}

    def _house_of(self, name: str, folders: folder_splits.SplitFolders) -> str:
        return (self.house == "folder" and "/".join(folders.without_splits(name))) or name


def _unreached(source: Source) -> Iterator[Reject]:
    """What cannot be reached may have been panoramas, so it counts as damage. A split must not go missing at all."""
    for item in source.unreached:
        path = PurePosixPath(item.file)
        is_folder = item.file.endswith("/") or not path.suffix
        if any(map(plain_split, [path.stem] if item.lost else path.parts)) and (is_folder or path.suffix == ".txt"):
            raise HohonetError(f"{item.file} in {source.root} belongs to a split, but {item.cause}")
        if item.lost and (is_folder or path.suffix.lower() in DATA_SUFFIXES):
            yield Reject(item.file, item.cause)


def _surprises(names: Collection[str], splits: Mapping[str, str], by_folder: Mapping[str, str]) -> Iterator[Remark]:
    if left := [name for name in names if name not in splits]:
        yield Remark(f"No list or folder gives a split to {len(left):,} of the panoramas, such as {left[0]}.")
    if moved := [name for name in names if by_folder.get(name, split := splits.get(name)) != split and split]:
        yield Remark(f"The lists move {len(moved):,} of the panoramas out of their folder's split, such as {moved[0]}.")


def _divided_folders(splits: Mapping[str, str], folders: folder_splits.SplitFolders) -> Iterator[Remark]:
    """The user's own split stands, since a folder may as well be a kind of room as a house."""
    found = defaultdict(set)
    for name, split in splits.items():
        found["/".join(folders.without_splits(name))].add(split)
    if len(found) > 1 and (divided := sorted(folder for folder, among in found.items() if folder and len(among) > 1)):
        yield Remark(
            f"Your split divides the pictures of {len(divided)} of the folders, such as {divided[0]}. If a folder is "
            "one house, that flatters the score; the option house=folder refuses it."
        )
