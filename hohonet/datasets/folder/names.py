"""What the path of a file in a user's folder says that it is: a picture, a kind of label, or a map that is not read."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hohonet.data.lists import plain_split, split_name, words_of
from hohonet.data.source import SourceFile

IMAGE, DEPTH, SEMANTIC, LAYOUT = "image", "depth", "semantic", "layout"
MASK = "mask"  # classes, or only which pixels are valid
OTHER = "other"

# The forms that docs/own-data.md shows first. Where a panorama has a file in one of these and in another, this wins.
USUAL_FOLDERS = {
    **dict.fromkeys(("img", "image", "images", "rgb"), IMAGE),
    **dict.fromkeys(("depth", "depths"), DEPTH),
    **dict.fromkeys(("semantic", "label", "labels"), SEMANTIC),
    **dict.fromkeys(("label_cor", "layout"), LAYOUT),
}
WORDS = {
    IMAGE: r"rgb(_(raw|cold|warm)light)?|colou?r|img|image|pano|panorama|photo",
    OTHER: r"(semantic|seg|depth|label)_?(vis|viz|visuali[sz]e|visuali[sz]ation|pretty|colou?r|preview)"
    r"|normal(_?map)?|albedo|instance|disparity|confidence|thumb|thumbnail|preview|overlay",
    DEPTH: r"depth(_?map)?",
    SEMANTIC: r"(semantic|seg|segmentation|class|label)_?(map|mask|id)|semantic|segmentation|semseg|seg|sem",
    LAYOUT: r"label_cor|layout|corner|cor",
    MASK: r"mask",
    # Its suffix tells which kind.
    "label": r"label|annotation|gt",
}
WORD = re.compile("(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in WORDS.items()) + ")s?")
IN_NAME = re.compile(rf"(?<![^_]){WORD.pattern}(?![^_])")
STRUCTURED3D = re.compile(r"2d_rendering/[^/]+/(?P<view>panorama|perspective)/", re.I)


@dataclass(frozen=True)
class Named:
    """A file, less the part that says its kind: `a/depth/x.png` and `a/x.depth.png` are both depth of `a/x`."""

    file: SourceFile
    folders: tuple[str, ...]
    stem: str
    kind: str | None  # None if no folder and no infix tells
    usual: bool

    @property
    def name(self) -> str:
        return "/".join([*self.folders, self.stem])

    @property
    def suffix(self) -> str:
        return self.file.path.suffix.lower()

    def telling_word(self, of_picture: bool) -> tuple[str, str] | None:
        """The kind that the last such word of the stem tells, and the stem without it: depth and `x`, for `x_depth`."""
        stem = plain_stem(self.stem)
        found = [match for match in IN_NAME.finditer(stem) if (match[IMAGE] is not None) == of_picture]
        if not found:
            return None
        return _kind(found[-1], self.suffix), plain_stem(stem[: found[-1].start()] + stem[found[-1].end() :])


def plain_stem(stem: str) -> str:
    """In lower case, with `_` for each run of separators."""
    return re.sub(r"[\s._-]+", "_", stem.lower()).strip("_")


def read_name(file: SourceFile, only_usual: bool = False) -> Named:
    path = file.path
    folders, stem, kind, usual = list(path.parent.parts), path.stem, None, True
    # The folder nearest the file tells.
    for place, folder in reversed(list(enumerate(folders))):
        usual = folder.lower() in USUAL_FOLDERS
        if (usual or not only_usual) and (kind := _kind_of_folder(folder, path.suffix.lower())):
            split = split_name(folder)
            folders[place : place + 1] = [split.split] if split else []
            break
    usual = usual or kind is None
    before, dot, infix = stem.rpartition(".")
    if before and dot and infix.lower() in (IMAGE, DEPTH, SEMANTIC, LAYOUT):
        kind, stem, usual = infix.lower(), before, True
    return Named(file, tuple(folders), stem, kind, usual)


def _kind_of_folder(folder: str, suffix: str) -> str | None:
    """As `depth`, `Depth Maps` or `train_masks`. One such as `photos` tells nothing, and stays in the name."""
    if usual := USUAL_FOLDERS.get(folder.lower()):
        return usual
    words = [word for word in words_of(folder) if not plain_split(word)]
    match = WORD.fullmatch("_".join(words))
    return _kind(match, suffix) if match and (match[IMAGE] is None or split_name(folder)) else None


def _kind(match: re.Match[str], suffix: str) -> str:
    kind = next(kind for kind in WORDS if match[kind] is not None)
    return kind if kind != "label" else LAYOUT if suffix in (".txt", ".json") else SEMANTIC


def split_of_root(base: str) -> str | None:
    """The split that a folder or archive is itself named for, as `rooms/test` is."""
    root = Path(os.path.abspath(base))  # noqa: PTH100 (`..` must go, and a link must keep its own name)
    root = root.parent if root.name.lower() in USUAL_FOLDERS else root
    name = root.name if root.is_dir() else root.stem
    if (named := split_name(name)) and named.rest:
        with suppress(OSError):
            beside = (split_name(path.name if path.is_dir() else path.stem) for path in root.parent.iterdir())
            if any(other and other.rest == named.rest and other.split != named.split for other in beside):
                return named.split
    return plain_split(name)
