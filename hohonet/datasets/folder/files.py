"""Which of the files in a user's folder belong to which panorama. Each gets a place, or a cause for having none."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from hohonet.data import class_lists
from hohonet.data.images import SUFFIXES, read_values
from hohonet.data.label_files import holds_annotation, holds_corners
from hohonet.data.lists import plain_split
from hohonet.data.reader import Reject
from hohonet.data.source import SourceFile, Unread
from hohonet.datasets.folder.names import (
    DEPTH,
    IMAGE,
    LAYOUT,
    MASK,
    OTHER,
    SEMANTIC,
    STRUCTURED3D,
    Named,
    plain_stem,
    read_name,
)
from hohonet.datasets.folder.own_outputs import ALIGNED, is_predicted, own_outputs
from hohonet.datasets.folder.splits import folded
from hohonet.errors import HohonetError

USUAL_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff")
USUAL_SUFFIXES = {IMAGE: USUAL_PICTURES, DEPTH: (*USUAL_PICTURES, ".npy"), SEMANTIC: USUAL_PICTURES, LAYOUT: (".txt",)}
MAP_SUFFIXES = {DEPTH: (*SUFFIXES, ".npy", ".exr"), SEMANTIC: SUFFIXES, MASK: SUFFIXES, OTHER: SUFFIXES}
ARCHIVES = (".7z", ".rar", ".gz", ".tgz", ".bz2", ".xz", ".zst")
MASKS_TRIED = 8

Key = tuple[tuple[str, ...], str]


@dataclass
class Contents:
    panoramas: dict[str, dict[str, SourceFile]] = field(default_factory=dict)  # the files of each, by kind
    pictures: dict[str, SourceFile] = field(default_factory=dict)  # of the rejected panoramas too
    rejects: list[Reject] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    others: list[SourceFile] = field(default_factory=list)  # neither pictures nor labels; lists are among them


def sort_files(files: Sequence[SourceFile], has_classes: bool) -> Contents:
    """`has_classes` says that the folder lists its own classes."""
    own, contents = own_outputs(files), Contents()
    files = [file for file in files if file.name not in own and not class_lists.is_class_list(file)]
    named = [read_name(file) for file in files]
    if not any(map(_may_be_picture, named)):  # all of it lies in a folder that happens to be called `layouts`, say
        named = [read_name(file, only_usual=True) for file in files]
    # The first file to spell a name gives the panorama its id.
    spellings: dict[str, str] = {}
    for item in named:
        if _is_usual(item, item.kind or IMAGE):
            spellings.setdefault(folded(item.name), item.name)
    maybe = [item for item in named if _may_be_picture(item)]
    among = _Pictures(maybe)
    # `a_depth.png` is a label if there is a picture `a`, and otherwise a picture.
    pictures = [item for item in maybe if not among.by_word(item)]
    among, taken = _Pictures(pictures), {item.file for item in pictures}
    found: dict[str, dict[str, list[Named]]] = defaultdict(lambda: defaultdict(list))
    for item in pictures:
        found[folded(item.name)][IMAGE].append(item)
    labels = [(item, *_label(item, among)) for item in named if item.file not in taken]
    masks_are_classes = has_classes or _hold_classes([item.file for item, kind, _ in labels if kind == MASK])
    for item, kind, owners in labels:
        if kind is None:
            contents.others.append(item.file)
        elif cause := _why_unread(item, kind, masks_are_classes, has_classes):
            contents.unread.append(Unread(item.file.name, cause))
        elif owners:
            for owner in owners:
                usual = _is_usual(item, kind) and owner == folded(item.name)
                found[owner][SEMANTIC if kind == MASK else kind].append(replace(item, usual=usual))
        elif is_predicted(item.file) and item.folders not in among.folders:
            pass  # predictions in a folder of their own are not labels
        elif _is_usual(item, kind):
            contents.rejects.append(Reject(item.name, f"{item.file} has no picture of the same name"))
        else:
            contents.unread.append(Unread(item.file.name, "there is no picture of the same name"))
    _drop_aligned_twins(found, contents)
    for name, kinds in sorted((spellings.get(key, kinds[IMAGE][0].name), kinds) for key, kinds in found.items()):
        _add_panorama(name, kinds, contents)
    contents.rejects.sort(key=lambda reject: reject.id)
    return contents


def explain(file: SourceFile) -> Unread:
    """For one of `Contents.others` that was no list either."""
    if file.path.suffix.lower() in ARCHIVES:
        return Unread(file.name, "only zips and plain tars are read; unpack it")
    if plain_stem(file.path.stem) in ("labels", "labelmap", "label_map"):
        return Unread(file.name, f"if it lists your classes, name it {class_lists.FILE}")
    return Unread(file.name, "it is not a picture, a label or a list in a form that is read")


class _Pictures:
    """Finds the pictures that a label is named for. They are given as folded names."""

    def __init__(self, pictures: Sequence[Named]) -> None:
        self.exact = {folded(item.name) for item in pictures}
        self.folders = {item.folders for item in pictures}
        self._beside: dict[Key, set[str]] = defaultdict(set)
        self._apart: dict[Key, set[str]] = defaultdict(set)
        in_folder = defaultdict(set)
        for item in pictures:
            folders, word = _key(item, "")[0], item.telling_word(of_picture=True)
            for stem in {plain_stem(item.stem), *(word[1:] if word else ())}:
                self._beside[_key(item, stem)].add(folded(item.name))
                # The pictures may be in a folder of any name, as in `photos/a.jpg` with `depth/a.png`.
                for place, folder in enumerate(folders):
                    if not plain_split(folder):
                        self._apart[folders[:place] + folders[place + 1 :], folded(stem)].add(folded(item.name))
            if not item.telling_word(of_picture=False):
                in_folder[folders].add(folded(item.name))
        # A bare `layout.txt` is of the only picture in its folder.
        for folders, names in in_folder.items():
            self._beside[folders, ""] |= names if len(names) == 1 else set()

    def by_stem(self, item: Named, stem: str) -> list[str]:
        """Only a bare name may be the label of several, as Structured3D's are of one view under three lights."""
        beside = self._beside.get(_key(item, stem))
        names = beside or self._apart.get(_key(item, stem), set())
        return sorted(names) if len(names) == 1 or (not stem and (beside or STRUCTURED3D.search(item.name))) else []

    def by_word(self, item: Named) -> list[str]:
        word = item.telling_word(of_picture=False)
        # No layout is a picture, so `hall_corner.jpg` is another photograph of the hall.
        if not word or (item.suffix in SUFFIXES and word[0] == LAYOUT):
            return []
        return [name for name in self.by_stem(item, word[1]) if name != folded(item.name)]

    def of(self, item: Named) -> list[str]:
        if folded(item.name) in self.exact:
            return [folded(item.name)]
        return self.by_stem(item, plain_stem(item.stem)) or self.by_word(item)


def _key(item: Named, stem: str) -> Key:
    return tuple(map(folded, item.folders)), folded(stem)


def _is_usual(item: Named, kind: str) -> bool:
    return item.usual and (item.kind or IMAGE) == kind and item.suffix in USUAL_SUFFIXES.get(kind, ())


def _may_be_picture(item: Named) -> bool:
    return item.kind in (None, IMAGE) and item.suffix in SUFFIXES and not _is_flat(item)


def _is_flat(item: Named) -> bool:
    return bool((match := STRUCTURED3D.search(item.file.name)) and match["view"].lower() == "perspective")


def _label(item: Named, pictures: _Pictures) -> tuple[str | None, list[str]]:
    """The kind of label that a file is, if any, and its pictures."""
    if _is_flat(item):
        return OTHER, []
    owners, word = pictures.of(item), item.telling_word(of_picture=False)
    kind = item.kind if item.kind not in (None, IMAGE) else word[0] if word else None
    if item.suffix in MAP_SUFFIXES.get(kind or "", ()):
        return kind, owners
    if _is_usual(item, LAYOUT) and (owners or not plain_split(item.stem)):
        return LAYOUT, owners
    holds_layout = {".txt": holds_corners, ".json": holds_annotation}.get(item.suffix)
    with suppress(HohonetError):  # one that cannot be read is named with the others
        if holds_layout and (owners or kind) and holds_layout(item.file):
            return LAYOUT, owners
    return None, []


def _why_unread(item: Named, kind: str, masks_are_classes: bool, has_classes: bool) -> str | None:
    if kind == OTHER:
        return "it is a perspective view's" if _is_flat(item) else "it is neither a photograph nor a label that is read"
    if item.suffix in (".jpg", ".jpeg") and not _is_usual(item, kind):
        return "a JPEG holds no exact numbers, so it is not read as a label"
    if kind == MASK and not masks_are_classes:
        return f"these masks hold two values at most; if they are of classes, list those in {class_lists.FILE}"
    if kind == SEMANTIC and not has_classes and STRUCTURED3D.search(item.file.name):
        return f"Structured3D has NYUv2's 40 classes; list them in {class_lists.FILE}, and set first_class=1"
    return None


def _hold_classes(masks: Sequence[SourceFile]) -> bool:
    """Masks of which pixels are valid hold only two values between them."""
    values: set[float] = set()
    for mask in masks[:: max(len(masks) // MASKS_TRIED, 1)]:
        with suppress(HohonetError):
            values.update(np.unique(read_values(mask)).tolist())
    return len(values) > 2


def _drop_aligned_twins(found: dict[str, dict[str, list[Named]]], contents: Contents) -> None:
    """Of a picture and what `align` made of it, only the one with labels is data; with none, the original is."""
    originals = defaultdict(list)
    for key in found:
        originals[key.rpartition("/")[2]].append(key)
    for key in [key for key in found if key.endswith(ALIGNED)]:
        original = key.removesuffix(ALIGNED)
        twins = [original] if original in found else originals[original.rpartition("/")[2]]
        if twins and len(found[key]) == 1:
            del found[key]
        elif len(twins) == 1 and len(found.get(twins[0], ())) == 1:
            cause = "its aligned copy has the labels, and is read in its place"
            contents.unread += [Unread(item.file.name, cause) for item in found.pop(twins[0])[IMAGE]]


def _add_panorama(name: str, kinds: dict[str, list[Named]], contents: Contents) -> None:
    best = {kind: [item for item in items if _is_usual(item, kind)] or items for kind, items in kinds.items()}
    contents.pictures[name] = best[IMAGE][0].file
    if twins := next((items for items in best.values() if len(items) > 1), None):
        contents.rejects.append(Reject(name, f"{twins[0].file} and {twins[1].file} have the same name; keep one"))
        return
    contents.panoramas[name] = {kind: items[0].file for kind, items in best.items()}
    contents.unread += _spares(kinds, contents.panoramas[name])


def _spares(kinds: dict[str, list[Named]], chosen: dict[str, SourceFile]) -> Iterator[Unread]:
    for kind, items in kinds.items():
        cause = f"a file of this name in a more usual form is the panorama's {kind}"
        yield from (Unread(item.file.name, cause) for item in items if item.file != chosen[kind])
