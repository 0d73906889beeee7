"""A dataset's files where the user keeps them: loose, or inside zip and plain tar archives. Nothing here writes."""

import json
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from hohonet.errors import HohonetError

# The generator leaves this beside its homes, so that they are never taken for real ones.
SYNTHETIC_MARKER = "synthetic.json"
HIDDEN = re.compile(r"(^|/)(\.|__MACOSX(/|$))")
MAX_NESTING = 64  # folders, one inside another
MEGABYTE = 2**20
MAX_BYTES, MAX_TEXT_BYTES = 2048 * MEGABYTE, 256 * MEGABYTE
# A disk has these at its top, and only the system may look inside.
SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")


@dataclass(frozen=True)
class Unread:
    """A file or folder that is passed over, and why. If it is `lost`, it could not be reached at all."""

    file: str
    cause: str
    lost: bool = False


@dataclass(frozen=True, slots=True)
class SourceFile:
    """One file of a dataset, loose or inside an archive.

    `name` is its path below the source's root. What an archive holds is named as if unpacked beside it.
    """

    name: str
    size: int
    base: str  # its archive, or the folder that `name` starts from: one string that many files share
    member: str | None = None  # in a zip
    offset: int | None = None  # in a tar

    def __str__(self) -> str:
        return self.name

    @property
    def is_loose(self) -> bool:
        return self.member is None and self.offset is None

    @property
    def container(self) -> str:
        """The file on disk: this one, or its archive."""
        return f"{self.base}/{self.name}" if self.is_loose else self.base

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    def read_bytes(self, most: int = MAX_BYTES) -> bytes:
        """The file's content. One of more than `most` bytes is refused unread."""
        if self.size > most:
            raise HohonetError(f"{self} is larger than {most // MEGABYTE:,} MB, the limit for a file of its kind")
        try:
            if self.member is not None:
                return _open_zip(self.container, Path(self.container).stat().st_mtime_ns).read(self.member)
            with Path(self.container).open("rb") as file:
                file.seek(self.offset or 0)
                return file.read(self.size)
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise HohonetError(f"{self} cannot be read: {getattr(error, 'strerror', None) or error}") from None
        except RuntimeError:  # Windows, for one, packs large zips with Deflate64
            raise HohonetError(f"{self.container} has a password or a rare compression; unpack it first") from None

    def read_text(self, most: int = MAX_TEXT_BYTES) -> str:
        """The file's UTF-8 text, without any byte order mark."""
        try:
            return self.read_bytes(most).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise HohonetError(f"{self} is not UTF-8 text; save it as UTF-8") from None

    def read_json(self) -> Any:
        """The value that a JSON file holds."""
        content = self.read_bytes(MAX_TEXT_BYTES)
        try:
            return json.loads(content)
        except RecursionError:
            raise HohonetError(f"{self} is nested too deeply; JSON is read to a depth of several hundred") from None
        except ValueError as error:
            raise HohonetError(f"{self} is not valid JSON: {error}") from None

    @classmethod
    def at(cls, path: Path) -> "SourceFile":
        """The loose file at this path."""
        if not path.is_file():
            raise HohonetError(f"{path} is not a file")
        return cls(path.name, path.stat().st_size, str(path.parent))


@dataclass(frozen=True)
class Source:
    """All the files of a dataset. `root` is a folder or one archive; `also` are further ones, such as split lists.

    >>> Path("rooms").mkdir()
    >>> with zipfile.ZipFile("rooms/lists.zip", "w") as archive:
    ...     archive.writestr("splits/train.txt", "hall")
    >>> [(file.name, file.read_text()) for file in Source(Path("rooms")).files]
    [('splits/train.txt', 'hall')]
    """

    root: Path
    also: Sequence[Path] = ()

    @cached_property
    def files(self) -> list[SourceFile]:
        """Every file, sorted by name. Where one is there both packed and unpacked, the unpacked one is used."""
        return self._listing[0]

    @property
    def unreached(self) -> list[Unread]:
        """What is there and yet is not among the files: broken links, closed folders, and second files of one name."""
        return self._listing[1] if self.root.exists() else []

    @cached_property
    def _listing(self) -> tuple[list[SourceFile], list[Unread]]:
        if not self.root.exists():
            raise HohonetError(f"{self.root} does not exist")
        found: dict[str, SourceFile] = {}
        unreached: list[Unread] = []
        for root in (self.root, *self.also):
            for file in sorted(_walk(root, unreached), key=lambda file: not file.is_loose):
                if not HIDDEN.search(file.name):
                    _check_nesting(root, file.name)
                    first = found.setdefault(file.name, file)
                    if first.is_loose == file.is_loose and first.size != file.size:
                        cause = f"two files have this name, in {Path(first.base).name} and in {Path(file.base).name}"
                        unreached.append(Unread(file.name, cause, lost=True))
        return [found[name] for name in sorted(found)], sorted(unreached, key=lambda unread: unread.file)

    def full_name(self, file: SourceFile) -> str:
        """A file's name after the folders above the root, which may themselves name its house or area."""
        return f"{self._folder}/{file.name}"

    @cached_property
    def _folder(self) -> str:
        return (self.root if self.root.is_dir() else self.root.parent).resolve().as_posix()

    def find(self, name: str) -> SourceFile | None:
        """The file with this base name, in any letter case: in the source, or else beside its root. None if absent."""
        ending = f"/{name.lower()}"
        inside = next((file for file in self.files if f"/{file.name.lower()}".endswith(ending)), None)
        beside = self.root.absolute().parent / name
        return inside or (SourceFile.at(beside) if beside.is_file() else None)

    def require(self, name: str, advice: str) -> SourceFile:
        """The file that `find` gives, or else an error that ends with `advice`."""
        file = self.find(name)
        if file is None:
            raise HohonetError(f"{name} is not in {self.root} or beside it. {advice}")
        return file


def _walk(root: Path, unreached: list[Unread]) -> Iterator[SourceFile]:
    """The files under `root`. What cannot be listed is added to `unreached`."""
    if root.is_file():
        yield from _expand(SourceFile.at(root))
        return

    def closed(error: OSError) -> None:
        if (folder := Path(error.filename)) == root:
            raise HohonetError(f"{root} cannot be read: {error.strerror}")
        if folder.name not in SYSTEM_FOLDERS:
            cause = f"the folder cannot be read: {error.strerror}"
            unreached.append(Unread(f"{folder.relative_to(root).as_posix()}/", cause, lost=True))

    base, visited = str(root), dict[str, str]()
    for folder, subfolders, names in os.walk(root, onerror=closed, followlinks=True):
        inside = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        _check_nesting(root, inside)
        # A link back to a parent would otherwise be followed without end.
        if (first := visited.setdefault(os.path.realpath(folder), inside)) != inside:
            unreached.append(Unread(inside, f"a link makes it the same folder as {first or 'the top one'}"))
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith(".")):
            try:
                status = os.stat(path := f"{folder}/{name}")  # noqa: PTH116 (making a Path takes longer than the rest)
            except OSError as error:
                what = "it is a broken link" if os.path.islink(path) else "it cannot be read"  # noqa: PTH114
                unreached.append(Unread(inside + name, f"{what}: {error.strerror}", lost=True))
                continue
            if stat.S_ISREG(status.st_mode):
                yield from _expand(SourceFile(inside + name, status.st_size, base))
            else:
                unreached.append(Unread(inside + name, "it is not an ordinary file"))


def _check_nesting(root: Path, name: str) -> None:
    if name.count("/") > MAX_NESTING:
        raise HohonetError(f"{root} has folders nested more than {MAX_NESTING} deep, under {name[:80]}")


def _expand(file: SourceFile) -> Iterator[SourceFile]:
    """An archive's members, or else the file itself."""
    path, name = file.container, file.name.lower()
    try:
        if name.endswith(".zip"):
            with zipfile.ZipFile(path) as archive:
                beside = file.path.parent
                for entry in archive.infolist():
                    if not entry.is_dir():
                        yield SourceFile(str(beside / entry.filename), entry.file_size, path, entry.filename)
        elif name.endswith(".tar"):
            with tarfile.open(path, "r:") as tar:
                beside = file.path.parent
                for item in tar:
                    if item.isfile():
                        yield SourceFile(str(beside / item.name), item.size, path, offset=item.offset_data)
        else:
            yield file
    except (zipfile.BadZipFile, tarfile.TarError) as error:
        raise HohonetError(f"{path} is a damaged or unfinished archive ({error}); download it again") from None
    except OSError as error:
        raise HohonetError(f"{path} cannot be read: {error.strerror}") from None


@lru_cache(maxsize=8)
def _open_zip(path: str, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)
