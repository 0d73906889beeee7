"""Lists as people write them, and the words by which they name a split."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from hohonet.data.source import MAX_TEXT_BYTES, SourceFile
from hohonet.errors import HohonetError

SPLITS = ("train", "val", "test")

# These two mean a split only beside the others: see `settled`.
HELD_OUT, TRAIN_AND_VAL = "eval", "trainval"
SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "validating"), "val"),
    **dict.fromkeys(("test", "testing", "tests"), "test"),
    **dict.fromkeys(("eval", "evaluation", "holdout", "heldout"), HELD_OUT),
    TRAIN_AND_VAL: TRAIN_AND_VAL,
}
# Words that add nothing to the name of a split. Each may also end in s.
FILLERS = "set|list|file|filename|filelist|name|id|path|split|data|dataset|sample|image|img|picture|photo|pano|panorama"
FILLER = re.compile(f"({FILLERS})s?|rooms|houses|homes|scenes")
JOINED = re.compile(f"({'|'.join(SPLIT_OF_WORD)})({FILLER.pattern})")


def lines_of(file: SourceFile, most_bytes: int = MAX_TEXT_BYTES) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is neither blank nor a comment, without quotes or empty cells."""
    for number, line in enumerate(file.read_text(most_bytes).splitlines(), 1):
        text = re.sub(r"\s#(\s.*)?$", "", line).strip("\"',;| \t\xa0\ufeff\x1a")
        if text and not text.startswith("#"):
            yield number, text


def fields_of(line: str) -> list[str]:
    """Split a line at spaces, commas, semicolons, bars and quotes."""
    return re.findall(r"""[^\s,;|"']+""", line)


def cells_of(line: str) -> list[str]:
    """Split a line into a table's cells that are not empty. Unlike a field, a cell may hold spaces."""
    return [cell for text in re.split(r"[\t,;|]", line) if (cell := text.strip("\"' \xa0"))]


def read_list(file: SourceFile, name_in: Callable[[str], str | None], expected: str) -> list[str]:
    """Read the name that `name_in` finds on each line. `expected` says in messages what a name looks like.

    Lines without one are a title if they come first, and otherwise an error.
    """
    names: list[str] = []
    strays = []
    for number, line in lines_of(file):
        if name := name_in(line):
            names.append(name)
        else:
            strays.append((bool(names), f"{file}, line {number}: '{line[:80]}' is not {expected}"))
    if problems := [problem for after_a_name, problem in strays if after_a_name or not names]:
        raise HohonetError(problems[0])
    return names


def read_splits(
    files: Mapping[str, SourceFile | None], name_in: Callable[[str], str | None], expected: str
) -> dict[str, str]:
    """Map each name to its split, given each split's list or None. A name in two lists is an error."""
    splits: dict[str, str] = {}
    for split, file in files.items():
        for name in read_list(file, name_in, expected) if file else ():
            if splits.setdefault(name, split) != split:
                raise HohonetError(f"{name} is in both {files[splits[name]]} and {file}; keep it in one")
    return splits


@dataclass(frozen=True)
class SplitName:
    """The split that a file's or folder's name mentions, and the `rest` of its words.

    With no other words the name is plain. With some it is in doubt: `training_room` may as well be a room.
    """

    split: str
    rest: tuple[str, ...]


def words_of(name: str) -> list[str]:
    """Split a name into lower-case words: at signs and spaces, around digits, and before a capital as in camelCase."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).lower())


@lru_cache(maxsize=4096)
def split_name(name: str) -> SplitName | None:
    """The one split that a name mentions, or None if it mentions none or several."""
    words = [joined[1] if (joined := JOINED.fullmatch(word)) else word for word in words_of(name)]
    splits = {SPLIT_OF_WORD[word] for word in words if word in SPLIT_OF_WORD}
    splits = {TRAIN_AND_VAL} if splits == {"train", "val"} else splits
    rest = tuple(word for word in words if word not in SPLIT_OF_WORD and not FILLER.fullmatch(word))
    return SplitName(splits.pop(), rest) if len(splits) == 1 else None


def plain_split(name: str) -> str | None:
    """The split of a name that says nothing else, such as `test_images`. None for any other name."""
    return named.split if (named := split_name(name)) and not named.rest else None


def splits_among(names: Collection[str]) -> dict[str, str]:
    """Map to their splits those `names`, of files or folders side by side, that are named for one.

    A name that is not plain counts beside its counterpart, as `mp3d_train` beside `mp3d_test`, or where all the names
    hold the word for a split.
    """
    named = {name: found for name in names if (found := split_name(name))}
    every = len(named) == len(names) and len({found.split for found in named.values()}) > 1
    counterparts: dict[tuple[str, ...], set[str]] = {}
    for found in named.values():
        counterparts.setdefault(found.rest, set()).add(found.split)
    return {
        n: found.split for n, found in named.items() if every or not found.rest or len(counterparts[found.rest]) > 1
    }


def settled(split: str, present: Collection[str]) -> str:
    """Turn a split's word into train, val or test. `eval` is val if a test split is `present`, and otherwise test."""
    return {HELD_OUT: "val" if "test" in present else "test", TRAIN_AND_VAL: "train"}.get(split, split)
