"""Split lists: a name on each line, however an editor or a spreadsheet saved them."""

import re
from collections.abc import Callable, Iterator, Mapping

from hohonet.data.source import MAX_TEXT_BYTES, SourceFile
from hohonet.errors import HohonetError

SPLITS = ("train", "val", "test")


def lines_of(file: SourceFile, most_bytes: int = MAX_TEXT_BYTES) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments, without quotes or empty cells around them."""
    for number, line in enumerate(file.read_text(most_bytes).splitlines(), 1):
        text = re.sub(r"\s#(\s.*)?$", "", line).strip("\"',;| \t\xa0\ufeff\x1a")
        if text and not text.startswith("#"):
            yield number, text


def fields_of(line: str) -> list[str]:
    return re.findall(r"""[^\s,;|"']+""", line)


def cells_of(line: str) -> list[str]:
    """Unlike a field, a cell of a table may hold spaces."""
    return [cell for text in re.split(r"[\t,;|]", line) if (cell := text.strip("\"' \xa0"))]


def read_list(file: SourceFile, name_in: Callable[[str], str | None], expected: str) -> list[str]:
    """The name on each line. Lines without one are a title if they come first, and otherwise an error."""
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
    """The split of each name, from the list of each split that has one."""
    splits: dict[str, str] = {}
    for split, file in files.items():
        for name in read_list(file, name_in, expected) if file else ():
            if splits.setdefault(name, split) != split:
                raise HohonetError(f"{name} is in both {files[splits[name]]} and {file}; keep it in one")
    return splits
