"""The user's own panoramas, with any of depth, label maps and corner files. See docs/own-data.md."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Literal, Self

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hohonet.data import class_lists
from hohonet.data.gpano import WHOLE, Window, parse_field_of_view
from hohonet.data.images import SUFFIXES, opened, read_panorama
from hohonet.data.label_files import read_annotation, read_classes, read_depth, read_levelled
from hohonet.data.lists import plain_split
from hohonet.data.photos import Photo, read_sphere
from hohonet.data.reader import UNASSIGNED, Reader, Reject, Remark, Sample
from hohonet.data.record import CLASSES, UNLABELLED, Record
from hohonet.data.source import Source, SourceFile, Unread
from hohonet.datasets.folder import splits as folder_splits
from hohonet.datasets.folder.files import explain, sort_files
from hohonet.datasets.folder.splits import SplitLists, refuse_unread_lists
from hohonet.errors import HohonetError
from hohonet.geometry.layout import CORNER_FILE_HEIGHT
from hohonet.geometry.rotation import rotate_panorama
from hohonet.geometry.sphere import check_panorama

# A grey or palette picture with no more values than this is a label map; a photograph has hundreds.
FEW_VALUES = 48

# A link with one of these, or with none, stands for data. Another that is broken is only named.
DATA_SUFFIXES = ("", *SUFFIXES, ".npy", ".exr", ".txt", ".csv", ".json", ".zip", ".tar")


@dataclass(frozen=True)
class Encoding:
    """What the numbers in the folder's labels mean, and what its pictures show."""

    depth_scale: float
    first_class: int
    classes: int
    corner_height: int
    camera_height: float | None
    window: Window | None  # of pictures whose metadata does not place them


def load_record(
    encoding: Encoding, files: Mapping[str, SourceFile], names: tuple[str, str, str, str], height: int
) -> Record:
    photo = _read_picture(files["image"], height, encoding.window)
    record = Record(*names, photo.image, notes=() if photo.seen is None else ("a part of it was not photographed",))
    if file := files.get("depth"):
        record = replace(record, depth=_on_sphere(read_depth(file, encoding.depth_scale), 0, photo, file))
    if file := files.get("semantic"):
        advice = f". Set first_class, or list your own in {class_lists.FILE}"
        classes = read_classes(file, encoding.first_class, encoding.classes, advice)
        record = replace(record, semantic=_on_sphere(classes, UNLABELLED, photo, file))
    if not (file := files.get("layout")):
        return record
    if file.path.suffix.lower() == ".json":
        layout = read_annotation(file)
        return replace(
            record, layout=layout.at_camera_height(encoding.camera_height) if encoding.camera_height else layout
        )
    layout, levelling = read_levelled(file, encoding.camera_height, encoding.corner_height)
    return replace(record if levelling is None else _levelled(record, levelling), layout=layout)


def _read_picture(file: SourceFile, height: int, stated: Window | None) -> Photo:
    """What a network is shown of it by `predict`, too."""
    with opened(file) as picture:
        _refuse_a_map(picture, file)
        has_profile = bool(picture.info.get("icc_profile"))
    photo = read_sphere(file, height, stated)
    # A cache holds a whole picture's own colours, in every release: converting them would make its trainings stale.
    return Photo(read_panorama(file, height)) if has_profile and photo.seen is None else photo.filled()


def _refuse_a_map(picture: Image.Image, file: SourceFile) -> None:
    """A label under a name that we do not know must not be trained on as a photograph."""
    if picture.mode.startswith("I;16"):
        kind, name = "depth, having one channel of 16 bits", "depth"
    elif picture.format != "JPEG" and picture.mode in ("1", "L", "P") and picture.getcolors(FEW_VALUES):
        kind, name = "a label map, having one channel and few values", "semantic"
    else:
        return
    raise HohonetError(f"{file} looks like {kind}; name it NAME.{name}.png after its picture, or save it as RGB")


def _on_sphere(values: np.ndarray, missing: int, photo: Photo, file: SourceFile) -> np.ndarray:
    """A map in the shape of its picture or of the whole sphere, with `missing` where nothing was photographed."""
    if photo.window != WHOLE and photo.window.has_shape(values.shape[1], len(values)):
        values = photo.window.place(values, len(photo.image), cv2.INTER_NEAREST_EXACT)
    return photo.where_seen(check_panorama(values, file), missing)


def _levelled(record: Record, levelling: np.ndarray) -> Record:
    record = record.resized(len(record.image))
    return replace(
        record,
        image=rotate_panorama(record.image, levelling),
        depth=None if record.depth is None else rotate_panorama(record.depth, levelling, nearest=True),
        semantic=None if record.semantic is None else rotate_panorama(record.semantic, levelling, nearest=True),
        notes=(*record.notes, "levelled, since its corners lean"),
    )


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
