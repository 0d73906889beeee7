"""Telling that files have changed without opening them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hohonet.files import digest


def file_stamp(path: str | Path) -> str:
    """Changes when the file is written or replaced, and survives a move of its folder.

    A copy can have another's size and time of modification, but not its inode and time of change.
    """
    status = os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def stamp(root: Path) -> str:
    """A digest of the names and stamps of all files in a folder, or of one file's stamp."""
    stamps = []
    for name, path in files_below(root):
        with suppress(OSError):  # a broken link
            stamps.append((name, file_stamp(path)))
    return digest(stamps)


def files_below(root: Path) -> Iterator[tuple[str, str]]:
    """Each file's name within `root`, and its path, in a fixed order. Hidden files and compiled Python are left out."""
    if root.is_file():
        yield "", str(root)
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        subfolders[:] = [] if real in visited else sorted(filter(_counts, subfolders))
        visited.add(real)
        inside = Path(folder).relative_to(root).as_posix()
        yield from ((f"{inside}/{name}", f"{folder}/{name}") for name in sorted(filter(_counts, names)))


def _counts(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"
