"""The split and the house of each panorama in a user's folder: as the user named them, or else drawn."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from hohonet.data.file_names import STRUCTURED3D, split_of_root
from hohonet.data.own_outputs import ALIGNED
from hohonet.data.source import SourceFile
from hohonet.data.split_names import settled, splits_among
from hohonet.files import digest

Folders = tuple[str, ...]


class SplitFolders:
    """The folders that are named for a split, among those that hold these panoramas."""

    def __init__(self, names: Collection[str]) -> None:
        children: dict[Folders, set[str]] = defaultdict(set)
        for folders in {_folders(name) for name in names}:
            for place, folder in enumerate(folders):
                children[folders[:place]].add(folder)
        self._splits = {
            (*parent, folder): split
            for parent, side in children.items()
            for folder, split in splits_among(side).items()
        }

    def split_of(self, name: str) -> str | None:
        """The innermost decides, since a `test_data` may hold a `train` and a `test`."""
        folders = _folders(name)
        named = [folders[:end] for end in range(1, len(folders) + 1) if folders[:end] in self._splits]
        return self._splits[named[-1]] if named else None

    def without_splits(self, name: str) -> Folders:
        folders = _folders(name)
        return tuple(folder for end, folder in enumerate(folders, 1) if folders[:end] not in self._splits)


def splits_of_folders(pictures: Mapping[str, SourceFile], folders: SplitFolders) -> dict[str, str]:
    splits = {name: split for name in pictures if (split := folders.split_of(name))}
    return _settled(splits)


def splits_of_roots(pictures: Mapping[str, SourceFile]) -> dict[str, str]:
    """From the name of the folder that was given, or of the archive that a picture is in."""
    split_of = cache(split_of_root)
    return _settled({name: split for name, file in pictures.items() if (split := split_of(file.base))})


def houses_to_draw(names: Collection[str]) -> dict[str, str]:
    """Each folder at the top is a house, with all that it holds. A picture that lies in none is its own."""
    shared, houses = len(shared_folder(names)), {}
    for name in names:
        # One Structured3D scene alone is divided by room, never by furnishing or by light.
        room = STRUCTURED3D.search(name)
        if room and room.end() <= shared:
            houses[name] = name[: room.end() - 1]
        else:
            houses[name] = name[shared:].partition("/")[0].removesuffix(ALIGNED if _has_original(name, names) else "")
    return houses


def shared_folder(names: Collection[str]) -> str:
    """The folders that all these lie in, with a closing slash. They tell nothing about any one of them."""
    prefix = os.path.commonprefix(list(names))  # noqa: RUF071 (it is cut back to a whole folder)
    return prefix[: prefix.rfind("/") + 1]


def draw_splits(houses: Mapping[str, str], seed: int, val_share: float, test_share: float) -> dict[str, str]:
    """Test, then val, take their share of the houses, and at least one while another is left to train on."""
    left = sorted(set(houses.values()), key=lambda house: digest([seed, house]))
    count, drawn = len(left), defaultdict[str, str](lambda: "train")
    for split, share in (("test", test_share), ("val", val_share)):
        taken = max(round(share * count), int(share > 0 and len(left) > 1))
        drawn |= dict.fromkeys(left[:taken], split)
        left = left[taken:]
    return {name: drawn[house] for name, house in houses.items()}


def _folders(name: str) -> Folders:
    return tuple(name.split("/")[:-1])


def _has_original(name: str, names: Collection[str]) -> bool:
    return name.removesuffix(ALIGNED) in names


def _settled(splits: dict[str, str]) -> dict[str, str]:
    present = set(splits.values())
    return {name: settled(split, present) for name, split in splits.items()}
