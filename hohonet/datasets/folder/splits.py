"""A folder's splits: from the user's lists, from its folders' names, or drawn house by house."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from hohonet.data.lists import (
    TRAIN_AND_VAL,
    SplitName,
    cells_of,
    fields_of,
    lines_of,
    plain_split,
    read_list,
    settled,
    split_name,
    splits_among,
    words_of,
)
from hohonet.data.source import MAX_TEXT_BYTES, SourceFile
from hohonet.datasets.folder.names import STRUCTURED3D, split_of_root
from hohonet.datasets.folder.own_outputs import ALIGNED
from hohonet.errors import HohonetError
from hohonet.files import digest

Folders = tuple[str, ...]

TEXT = (".txt", ".csv", ".tsv", ".lst", ".list", "")
READ = (*TEXT, ".json")
NOT_READ = (".xlsx", ".xls", ".ods", ".numbers", ".yaml", ".yml", ".npy", ".pkl", ".mat", ".parquet", ".rtf", ".docx")
USUAL = ("train.txt", "val.txt", "valid.txt", "validation.txt", "test.txt")
TABLE_WORDS = {"split", "splits", "partition", "partitions"}
GLANCE_BYTES = 2**16
EXPECTED = "the name of a picture in this folder"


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


def folded(name: str) -> str:
    """One spelling for a name, whatever its letter case and however its accents were encoded."""
    return unicodedata.normalize("NFC", name).lower()


class SplitLists:
    """`splits` is the split of each panorama that a list names, and `used` are the files that said so."""

    def __init__(self, files: Sequence[SourceFile], pictures: Mapping[str, SourceFile], only_plain: bool) -> None:
        """`files` are neither pictures nor labels. With `only_plain`, a name such as `test_errors.csv` is no list's."""
        self._meanings, self._folders = _meanings_of(pictures)
        self._origins: dict[str, SourceFile] = {}
        self.splits: dict[str, str] = {}
        lists = self._choose(files, only_plain)
        self.used = list(lists.values())
        # A list of both, as in Pascal VOC, gives training only what the others leave.
        both = lists.pop(TRAIN_AND_VAL, None)
        for split, file in lists.items():
            self._add(file, ((name, settled(split, lists)) for name in self._names_in(file)))
        if both and "train" not in lists:
            self._add(both, [(name, "train") for name in self._names_in(both) if self.splits.get(name) != "val"])
        for file in files if not self.used else ():
            if _is_table(file) and file.path.suffix.lower() in READ:
                self._add_table(file)
        if self.used and not self.splits:
            raise HohonetError(f"{self.used[0]} is empty; fill it, or remove it to split by a seed")

    def _choose(self, files: Sequence[SourceFile], only_plain: bool) -> dict[str, SourceFile]:
        """Each split's list: `train.txt` before `train_list.csv`, and that before `my_train.txt`."""
        ranked: dict[str, dict[int, list[SourceFile]]] = defaultdict(lambda: defaultdict(list))
        for file in files:
            named = _named_for(file) if file.path.suffix.lower() in READ else None
            if not named or (named.rest and only_plain):
                continue
            # `train_log.txt` and `test.json` are lists only if they name pictures.
            if (not named.rest and file.path.suffix.lower() == ".txt") or self._names_any(file):
                ranked[named.split][(file.path.name.lower() not in USUAL) + bool(named.rest)].append(file)
        lists = {}
        for split, ranks in ranked.items():
            lists[split], *others = ranks[min(ranks)]
            if others:
                raise HohonetError(f"{lists[split]} and {others[0]} both list the {split} split; join them into one")
        return lists

    def _names_any(self, file: SourceFile) -> bool:
        """It may be in another encoding, or broken JSON. Reading it as a list then says what is wrong with it."""
        if file.size > MAX_TEXT_BYTES:
            return False
        text = file.read_bytes()[:GLANCE_BYTES].replace(b"\0", b"").decode("utf-8-sig", "ignore")
        if file.path.suffix.lower() == ".json":
            text = re.sub(r"[\[\],]", "\n", text) if re.match(r'\s*\[\s*["\d]', text) else ""
        return any(self._meant(line.strip("\"' \t")) for line in text.splitlines())

    def _names_in(self, file: SourceFile) -> list[str]:
        if file.path.suffix.lower() == ".json":
            return self._all_meant(_texts(file.read_json()), file)
        return self._all_meant(read_list(file, lambda line: line if self._meant(line) else None, EXPECTED), file)

    def _all_meant(self, texts: Iterable[str], file: SourceFile) -> list[str]:
        names = []
        for text in texts:
            if not (meant := self._meant(text)):
                raise HohonetError(f"{file}: '{text[:80]}' is not {EXPECTED}")
            names += meant
        return names

    def _add_table(self, file: SourceFile) -> None:
        """One file for all the splits: rows of a name and a split, or JSON that maps each split to its names."""
        rows: list[tuple[str, str]] = []
        if file.path.suffix.lower() == ".json":
            content = file.read_json()
            for key, value in content.items() if isinstance(content, dict) else ():
                if split := plain_split(key):
                    rows += [(name, split) for name in self._all_meant(_texts(value), file)]
                elif isinstance(value, str) and (split := plain_split(value)):
                    rows += [(name, split) for name in self._all_meant([key], file)]
        else:
            for number, line in lines_of(file):
                cells = cells if len(cells := cells_of(line)) > 1 else fields_of(line)
                place = next((place for place in reversed(range(len(cells))) if plain_split(cells[place])), None)
                split = None if place is None else plain_split(cells.pop(place))
                names = next(filter(None, map(self._meant, (" ".join(cells), *cells))), [])
                if not (split and names) and (rows or split):
                    raise HohonetError(f"{file}, line {number}: '{line[:80]}' is not {EXPECTED} and a split")
                rows += [(name, split) for name in names if split]
        if not rows:
            raise HohonetError(f"{file} gives no picture a split; write rows such as hall.jpg,train, or rename it")
        present = {split for _, split in rows}
        self._add(file, ((name, settled(split, present)) for name, split in rows))
        self.used.append(file)

    def _add(self, file: SourceFile, rows: Iterable[tuple[str, str]]) -> None:
        for name, split in rows:
            first = self._origins.setdefault(name, file)
            if (other := self.splits.setdefault(name, split)) != split:
                places = f"{first} and {file}" if first != file else f"{other} and {split} in {file}"
                raise HohonetError(f"{name} is in both {places}; keep it in one")

    def _meant(self, line: str) -> list[str]:
        """The picture whose name or path starts the line, or all those of a folder. A row's number may come first."""
        cells = cells_of(line)
        for text in (line, *cells[:1], *fields_of(line)[:1], *(cells[1:2] if line[:1].isdigit() else ())):
            parts = folded(text).replace("\\", "/").rstrip("/").split("/")
            for start in range(len(parts)):
                if len(names := sorted(self._meanings.get("/".join(parts[start:]), ()))) > 1:
                    raise HohonetError(f"'{line}' in a split list may be {names[0]} or {names[1]}; give its path")
                if names:
                    return names
        return self._folders.get(folded(line).replace("\\", "/").strip("./"), [])


def refuse_unread_lists(files: Iterable[SourceFile]) -> None:
    """Before a split is drawn: a list that was not understood would be overruled."""
    for file in files:
        if file.path.suffix.lower() in (*READ, *NOT_READ) and (plain_split(file.path.stem) or _is_table(file)):
            raise HohonetError(
                f"{file} seems to list a split, but no picture's name could be read from it; "
                "save it as text with a name at the start of each line, or rename it"
            )


def _named_for(file: SourceFile) -> SplitName | None:
    """By its own name, or by its folder's as in `splits/train/list.txt`."""
    folder = split_name(file.path.parent.name)
    is_bare = plain_split(f"test {file.path.stem}") and "splits" in folded(file.name).split("/")
    return split_name(file.path.stem) or (folder if is_bare else None)


def _is_table(file: SourceFile) -> bool:
    """As `splits.csv` or `train_test_split.json`."""
    words = words_of(file.path.stem)
    return bool(words) and words[-1] in TABLE_WORDS and not split_name(file.path.stem)


def _meanings_of(pictures: Mapping[str, SourceFile]) -> tuple[dict[str, set[str]], dict[str, list[str]]]:
    """The panoramas that each spelling of a picture may stand for, and those in each folder."""
    meanings, folders = defaultdict(set), defaultdict(list)
    for name, file in pictures.items():
        for spelling in (name, name + file.path.suffix, file.name, file.path.name, file.path.stem):
            meanings[folded(spelling)].add(name)
        parts = folded(name).split("/")[:-1]
        for folder in {*parts, *("/".join(parts[: end + 1]) for end in range(len(parts)))}:
            folders[folder].append(name)
    exact = {folded(file.name): {name} for name, file in pictures.items()}
    # A heading such as `panos` must not list the folder that holds every picture.
    houses = {folder: names for folder, names in folders.items() if len(names) < len(pictures)}
    return meanings | exact, {folder: names for folder, names in houses.items() if not plain_split(folder)}


def _texts(content: object) -> Iterator[str]:
    """The names in a JSON list."""
    return (str(item) for item in (content if isinstance(content, list) else ()) if isinstance(item, str | int))
