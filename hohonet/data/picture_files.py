"""The pictures that a command is given, the NAME of each one's outputs, and how each of them went.

A record in the output folder says which picture each NAME stands for, so that a command replaces only what it wrote
itself. Its format is in docs/predicting.md.
"""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from hohonet.data.images import SUFFIXES
from hohonet.errors import HohonetError
from hohonet.files import digest, sha256, write_json
from hohonet.git_ignore import ignore_in_git

NAMES_FILE = ".hohonet-{command}"  # the record
FORMAT_VERSION = 1
# File systems allow 255 bytes, of which a number and the longest ending need some.
MAX_STEM_BYTES = 224
# The seconds within which one picture's outputs are written.
ONE_GO = 60
# Of the files with one suffix that a folder holds and that are passed over, this many are named.
MOST_NAMED = 20


@dataclass(frozen=True)
class Outcome:
    """Whether a command succeeded on one picture, and the line to print about it."""

    done: bool
    message: str


def list_pictures(
    inputs: Sequence[Path], endings: tuple[str, ...], tell: Callable[[str], None] = lambda line: None
) -> list[Path]:
    """List the files among `inputs` and the pictures in the folders among them, each once.

    In folders, hidden files and names with these `endings` are skipped. `tell` gets a line on whatever else is skipped.
    """
    pictures: dict[Path, Path] = {}
    for picture in chain.from_iterable(_pictures_in(path, endings, tell) for path in inputs):
        pictures.setdefault(place_of(picture), picture)
    return list(pictures.values())


def _pictures_in(path: Path, endings: tuple[str, ...], tell: Callable[[str], None]) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = sorted(path.iterdir())
    except OSError as error:
        raise HohonetError(f"{path} cannot be read: {error.strerror}") from None
    pictures, left = [], defaultdict(list)
    for file in files:
        if file.name.startswith(".") or file.name.lower().endswith(endings):
            continue
        if file.is_dir():
            left["folders inside it are not searched"].append(file.name)
        elif (suffix := file.suffix.lower()) in SUFFIXES:
            pictures.append(file)
        else:
            left[f"{suffix or 'a name with no suffix'} is not a kind of picture that is read"].append(file.name)
    for cause, names in left.items():
        more = f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        tell(printable(f"Passed over in {path}, since {cause}: {', '.join(names[:MOST_NAMED])}{more}"))
    if not pictures:
        raise HohonetError(f"{path} holds no picture ({', '.join(SUFFIXES)}); folders inside it are not searched")
    return pictures


@dataclass
class Origin:
    """The picture that a NAME stands for. Paths are only digests, so that whoever gets the outputs cannot read them."""

    place: str  # of the picture's absolute path
    stem: str | None = None  # the picture's own, which NAME may have a number added to
    folders: list[str] = field(default_factory=list)  # `folder_mark` of each one above the picture, nearest first
    content: str | None = None  # of the picture's bytes, once it has outputs
    files: dict[str, str] | None = None  # of each output's bytes, by ending; None if that was never recorded

    @classmethod
    def of(cls, pictures: Sequence[Path]) -> Self:
        """The origin of one picture, or of several that have their outputs together."""
        # Unlike `resolve`, this keeps the name that the user gave to a link.
        folders = Path(os.path.abspath(pictures[0])).parent.parts[:0:-1]  # noqa: PTH100
        return cls(
            digest("+".join(str(place_of(picture)) for picture in pictures)),
            "+".join(printable(picture.stem) for picture in pictures),
            [folder_mark(folder) for folder in folders],
        )

    def is_same_picture(self, other: "Origin") -> bool:
        """Whether both have one path, or one name and content, as a picture that was moved has."""
        moved = self.content is not None and (self.content, self.stem) == (other.content, other.stem)
        return moved or self.place == other.place


class Names:
    """The NAMEs that `file` records for its folder. Their outputs have these `endings`, in the order of writing."""

    def __init__(self, file: Path, endings: Sequence[str]) -> None:
        self.file, self.out, self.endings = file, file.parent, endings
        self.origins = read_origins(self.file)
        self.claimed: dict[str, Sequence[Path]] = {}

    def __iter__(self) -> Iterator[tuple[Path, Path]]:
        """The (first) picture of each claim, with the path to which its outputs add their endings."""
        return ((pictures[0], self.out / name) for name, pictures in self.claimed.items())

    def claim(self, groups: Sequence[Sequence[Path]], written: Sequence[str], replace: bool = True) -> None:
        """Give each picture, or each group of pictures that has its outputs together, a NAME.

        That is the NAME of its earlier outputs if they are as we left them, even where it has been moved since.
        Otherwise it is the first of NAME, NAME-2 and so on that no file has, whatever the letter case. `written` are
        the endings that are about to be written, which git is told to ignore.
        """
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            origins = [Origin.of(pictures) for pictures in groups]
            names = self._numbered(origins, self._earlier(groups, origins) if replace else {})
            ignore_in_git(self.out, [self.file.name, *(name + ending for name in names for ending in written)])
            self.claimed = dict(zip(names, groups, strict=True))
            taken = set(map(_folded, names))
            others = {name: origin for name, origin in self.origins.items() if _folded(name) not in taken}
            self.origins = others | dict(zip(names, origins, strict=True))
            self._save()
        except OSError as error:
            raise HohonetError(f"cannot write to the folder {self.out}: {error.strerror}") from None

    def record(self, stem: Path, written: Sequence[str]) -> None:
        """Note the outputs with these endings, which have just been written. Several threads may call it at once."""
        origin = self.origins[stem.name]
        origin.files = (origin.files or {}) | self._digests(stem.name, written)
        origin.content = _content(self.claimed[stem.name])

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Keep what is recorded in this block, also when it is interrupted."""
        try:
            yield
        finally:
            for name in self.claimed:
                self.origins[name].files = self.origins[name].files or {}
            self._save()

    def _earlier(self, groups: Sequence[Sequence[Path]], origins: Sequence[Origin]) -> dict[int, str]:
        """The NAME that each group of pictures had before and may have again, by its position."""
        latest = {origin.place: name for name, origin in self.origins.items()}
        found = {number: latest.pop(origin.place) for number, origin in enumerate(origins) if origin.place in latest}
        left = {(self.origins[name].stem, self.origins[name].content): name for name in latest.values()}
        stems = {stem for stem, content in left if content}
        for number, origin in enumerate(origins):
            if number not in found and origin.stem in stems and (content := _content(groups[number])):
                found |= {number: name} if (name := left.pop((origin.stem, content), None)) else {}
        kept = {}
        for number, name in found.items():
            if self._is_untouched(name, files := self._digests(name, self.endings)):
                kept[number], origins[number].files = name, files
                origins[number].content = self.origins[name].content
        return kept

    def _is_untouched(self, name: str, files: Mapping[str, str]) -> bool:
        if (recorded := self.origins[name].files) is not None:
            return files.items() <= recorded.items()
        # An earlier release, or a call that was killed, left no digests. Its files were written in order, in one go.
        paths = [self.out / (name + ending) for ending in files]
        times = [path.lstat().st_mtime for path in ([self.file, *paths] if len(paths) < 2 else paths)]
        return times == sorted(times) and times[-1] - times[0] < ONE_GO

    def _digests(self, name: str, endings: Sequence[str]) -> dict[str, str]:
        paths = {ending: self.out / (name + ending) for ending in endings}
        return {ending: _content([path]) or "unread" for ending, path in paths.items() if os.path.lexists(path)}

    def _numbered(self, origins: Sequence[Origin], kept: Mapping[int, str]) -> list[str]:
        existing = {_folded(file.name) for file in self.out.iterdir()}
        taken = set(map(_folded, kept.values()))

        def is_free(name: str) -> bool:
            return _folded(name) not in taken and existing.isdisjoint(_folded(name + end) for end in self.endings)

        names, numbers = [], dict[str, Iterator[int]]()
        for number, origin in enumerate(origins):
            own = (origin.stem or "").encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "picture"
            numbered = (own + f"-{n}" * (n > 1) for n in numbers.setdefault(_folded(own), count(1)))
            names.append(kept.get(number) or next(filter(is_free, numbered)))
            taken.add(_folded(names[-1]))
        return names

    def _save(self) -> None:
        records = {name: asdict(origin) for name, origin in self.origins.items()}
        places = {name: record.pop("place") for name, record in records.items()}
        write_json(self.file, {"format_version": FORMAT_VERSION, "pictures": places, "records": records})


def name_outputs(
    command: str,
    pictures: Sequence[Path],
    out: Path,
    endings: Sequence[str],
    other_inputs: Sequence[Path] = (),
    written: Sequence[str] = (),
) -> Names:
    """Give each picture a NAME in `out`, to which its outputs add their endings.

    `endings` are all that the command can write, and `written` those that it will now; by default all. Nothing is
    replaced in a folder of inputs, since even an unchanged output may have been kept there as a label.
    """
    folders = {place.parent for file in (*pictures, *other_inputs) for place in (file.resolve(), place_of(file))}
    names = Names(out / NAMES_FILE.format(command=command), endings)
    names.claim([[picture] for picture in pictures], written or endings, replace=out.resolve() not in folders)
    return names


def read_origins(file: Path) -> dict[str, Origin]:
    """Read the origins in a record, by NAME, the latest last. A missing or damaged record gives none.

    No file is then known to be ours, so none is replaced.
    """
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        content = json.loads(file.read_bytes())
        if content["format_version"] == FORMAT_VERSION:
            records, origin = content.get("records", {}), TypeAdapter(Origin)
            return {
                name: origin.validate_python(records.get(name, {}) | {"place": place})
                for name, place in content["pictures"].items()
                if Path(name).name == name
            }
    return {}


def folder_mark(name: str) -> str:
    """A short hash of a folder's name, whatever its letter case."""
    return digest(_folded(printable(name)))[:8]


def printable(text: str) -> str:
    """`text` with `_` for each control character or stray byte. File names may hold them; JSON and XML may not."""
    return "".join("_" if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c for c in text)


def place_of(file: Path) -> Path:
    """A file's absolute path, with its folder's links resolved. Two links to one file stay two files."""
    return file.parent.resolve() / file.name


def _content(files: Sequence[Path]) -> str | None:
    with suppress(OSError):
        return digest([sha256(file) for file in files]) if all(file.is_file() for file in files) else None
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
