"""A user's own semantic classes: the list in their folder, and the table that a cache keeps of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from hohonet.data.cache import Cache
from hohonet.data.lists import cells_of, lines_of, plain_split
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.data.source import MEGABYTE, Source, SourceFile
from hohonet.errors import HohonetError

FILE, TABLE = "classes.txt", "classes"
STEM = re.compile(r"classes|categories|(class|category|label)[ _-]?(names|list|ids|dict)", re.IGNORECASE)
READ = (".txt", ".csv", ".tsv", ".names", ".json")
NOT_READ = (".xlsx", ".xls", ".ods", ".yaml", ".yml")
MAX_BYTES = MEGABYTE
NUMBER, COLOUR = re.compile(r"\d{1,9}(\.0*)?"), re.compile(r"#[0-9a-f]{6}")
NUMBER_FIRST = re.compile(r"""(\d{1,9})[\s:.)="'-]+(\S.*)""")
NUMBER_LAST = re.compile(r"""(.*[^\s:="'-])[\s:="'-]+(\d{1,9})""")
# A first line of these words alone is a heading. One that only holds some of the first may be a class or a title.
NOUNS = {"class", "classes", "category", "categories", "name", "names", "label", "labels", "classname", "type"}
HEADING_WORDS = NOUNS | {
    "id",
    "index",
    "number",
    "semantic",
    "segmentation",
    "object",
    "list",
    "of",
    "the",
    "our",
    "my",
}
TITLE_WORDS, LONGEST_NAME = {"classes", "categories", "names", "labels", "exported", "export"}, 4


@dataclass(frozen=True)
class _Row:
    place: str  # for messages
    cells: list[str]

    @property
    def texts(self) -> list[str]:
        return [cell for cell in self.cells if not NUMBER.fullmatch(cell) and not COLOUR.fullmatch(cell)]

    @property
    def numbers(self) -> list[int]:
        return [int(float(cell)) for cell in self.cells if NUMBER.fullmatch(cell)]


def classes_of(cache: Cache) -> tuple[str, ...]:
    """The names of a cache's classes, in the order of their numbers in its label maps."""
    return tuple(cache.table(TABLE)["name"]) if TABLE in cache.description["parts"] else CLASSES


def is_class_list(file: SourceFile) -> bool:
    """Whether a file is named as a list of classes that can be read, such as `classes.txt` or `label_names.csv`."""
    return _is_list(file.path)


def _is_list(path: PurePath) -> bool:
    return bool(STEM.fullmatch(path.stem)) and path.suffix.lower() in READ


def listed_classes(source: Source, first: int) -> tuple[str, ...] | None:
    """The classes that a folder lists, in lower case, or None. Label maps give the first the number `first`."""
    named = [file for file in source.files if STEM.fullmatch(file.path.stem)]
    files = [file for file in named if is_class_list(file)]
    if not files and plain_split(source.root.absolute().name):  # `rooms/test` has the classes of `rooms`
        files = [SourceFile.at(path) for path in sorted(source.root.absolute().parent.glob("*")) if _is_list(path)]
    if not files and (other := next((file for file in named if file.path.suffix.lower() in NOT_READ), None)):
        raise HohonetError(f"{other} seems to list classes; save it as {FILE}, with one name on each line")
    lists = {_read(file, first) for file in files}
    if len(lists) > 1:
        raise HohonetError(f"{' and '.join(map(str, files))} list different classes; keep one")
    return next(iter(lists), None)


def _read(file: SourceFile, first: int) -> tuple[str, ...]:
    lines = _json_lines(file) if file.path.suffix.lower() == ".json" else list(lines_of(file, MAX_BYTES))
    # Spreadsheets may start a file with a line such as `sep=;`.
    lines = [(number, text.lower()) for number, text in lines if text.lower() != "sep="]
    # `chair 2` is a name, unless the other lines end in numbers too.
    latter = lines[min(len(lines) // 2, len(lines) - 2) :]
    numbers_last = all(NUMBER_LAST.fullmatch(text) for _, text in latter)
    rows = [_row(f"{file}, line {number}: '{text[:80]}'", text, numbers_last) for number, text in lines]
    names = _numbered(rows, first) if any(row.numbers for row in rows) else _in_order(rows)
    if not 2 <= len(names) < UNLABELLED:
        raise HohonetError(f"{file} must name 2 to {UNLABELLED - 1} classes, one on each line, not {len(names)}")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise HohonetError(f"{file} names '{twice}' twice")
    return tuple(names)


def _json_lines(file: SourceFile) -> list[tuple[int, str]]:
    """A list of names, or a mapping between names and numbers, as the lines of a table."""
    content = file.read_json()
    if isinstance(content, list) and all(isinstance(name, str) for name in content):
        return list(enumerate(content, 1))
    if isinstance(content, dict) and all(isinstance(value, str | int) for value in content.values()):
        return list(enumerate((f"{key}\t{value}" for key, value in content.items()), 1))
    raise HohonetError(f"{file} must be a list of names, or map each name to its number")


def _row(place: str, line: str, numbers_last: bool) -> _Row:
    cells = [" ".join(cell.split()) for cell in cells_of(line)]
    if len(cells) == 1:
        match = NUMBER_FIRST.fullmatch(cells[0]) or (NUMBER_LAST.fullmatch(cells[0]) if numbers_last else None)
        cells = list(match.groups()) if match else cells
    return _Row(place, cells)


def _numbered(rows: Sequence[_Row], first: int) -> list[str]:
    """Rows with numbers, in any order and with any further columns. What comes before them is a title."""
    start = next(place for place, row in enumerate(rows) if row.numbers)
    # A title may hold a number too, such as a year. A row of headings shows where it ends.
    headings = next((row for row in rows[:3] if not row.numbers and NOUNS & set(_words(row))), None)
    start = rows.index(headings) + 1 if headings and len(headings.texts) > 1 else start
    rows = rows[start:]
    if headings and headings.cells[-3:] == ["r", "g", "b"] and all(len(row.numbers) == 3 for row in rows):
        return _in_order([_Row(row.place, row.texts) for row in rows])
    rows = [_by_headings(row, headings.cells) for row in rows] if headings and len(headings.cells) > 1 else rows
    if stray := next((row for row in rows if not row.numbers or not row.texts), None):
        raise HohonetError(f"{stray.place} should be a class's number and name. Number every class, or none")
    if joined := next((row for row in rows if len(row.texts) > 1), None):
        raise HohonetError(f"{joined.place} holds several names; keep one, or head their column 'name'")
    # Where label maps keep 0 for unlabelled, a list often names that too.
    rows = sorted((row for row in rows if first <= row.numbers[0] != UNLABELLED), key=lambda row: row.numbers[0])
    for expected, row in enumerate(rows, first):
        if row.numbers[0] != expected:
            raise HohonetError(
                f"{row.place} should be class {expected}, since first_class is {first}. "
                "Number the classes with no gap and no repeat, or number none"
            )
    return [row.texts[0] for row in rows]


def _by_headings(row: _Row, headings: list[str]) -> _Row:
    """Only the cells under the headings for a name and a number. Empty cells, which are lost, leave a row as it is."""
    cells = (
        row.cells[1:] if len(row.cells) == len(headings) + 1 and len(row.numbers) > 1 else row.cells
    )  # pandas' index
    if len(cells) != len(headings):
        return row
    columns = [(set(re.findall(r"[^\W_]+", heading)), cell) for heading, cell in zip(headings, cells, strict=True)]
    names = [cell for words in ({"name"}, NOUNS) for heading, cell in columns if heading & words and cell in row.texts]
    numbers = [cell for heading, cell in columns if heading & {"id", "index", "number"} and NUMBER.fullmatch(cell)]
    return _Row(row.place, [*(names or row.texts)[:1], *(numbers[:1] or map(str, row.numbers))])


def _in_order(rows: Sequence[_Row]) -> list[str]:
    """Rows without numbers. A heading taken for a class would shift every other, so one in doubt is refused."""
    headed = int(bool(rows) and _is_heading(rows[0]))
    # A heading may follow a title, but `label` alone may as well be the second class.
    headed = 2 if len(rows) > 1 and _is_heading(rows[1]) and (headed or len(_words(rows[0])) > 2) else headed
    if rows and not headed and (TITLE_WORDS & set(words := _words(rows[0])) or len(words) > LONGEST_NAME):
        raise HohonetError(f"{rows[0].place} may be a title or a class. Put # before a title, or number the classes")
    if joined := next((row for row in rows[headed:] if len(row.texts) != 1), None):
        raise HohonetError(f"{joined.place} is not one name; write one name on each line, with no comma or semicolon")
    return [row.texts[0] for row in rows[headed:]]


def _is_heading(row: _Row) -> bool:
    words = set(_words(row))
    return bool(words & NOUNS and words <= HEADING_WORDS) or "".join(row.texts).endswith(":")


def _words(row: _Row) -> list[str]:
    return re.findall(r"[^\W_]+", " ".join(row.texts))
