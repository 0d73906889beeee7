"""Stored files: writing them so that a crash never leaves half of one, hashing and locking them, and their versions."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from hohonet.errors import HohonetError


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, and rename it to `path` on success.

    A `durable` file is on the disk before it has its name, so that not even a power cut leaves half of it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".tmp{uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if durable:
            with temporary.open("r+b") as file:
                os.fsync(file)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes, durable: bool = False) -> None:
    """Write a file whole or not at all, making its folder if need be. See `atomic`."""
    with atomic(path, durable) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write text as UTF-8, whole or not at all."""
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any, durable: bool = False) -> None:
    """Write `value` as indented JSON, whole or not at all."""
    write_bytes(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode(), durable)


def share(original: Path, place: Path) -> None:
    """Make `place` a hard link to `original`, or else a copy. Our files are replaced, never changed, so it is safe."""
    with atomic(place) as temporary:
        try:
            temporary.hardlink_to(original.resolve())
        except OSError:  # another file system, or one without links
            shutil.copyfile(original, temporary)


def sha256(path: Path) -> str:
    """The SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A hash of 16 hexadecimal digits of anything that JSON can hold. The order of keys does not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def check_version(content: Any, latest: int, path: Path | str) -> None:
    """Refuse `content`, as read from `path`, unless it is a dict whose `format_version` is `latest` or earlier."""
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise HohonetError(f"{path} has no format version, so it is damaged or was not written by hohonet")
    if version > latest:
        raise HohonetError(f"{path} was written by a later release of hohonet; upgrade to read it")


@contextmanager
def exclusive(path: Path, refusal: str) -> Iterator[None]:
    """Hold the lock file `path` for this block. If another process has it, raise an error that starts with `refusal`.

    The system frees the lock when its holder dies, so none is left behind.
    """
    from filelock import FileLock, Timeout  # it loads asyncio, and nearly every process imports this module

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise HohonetError(f"{refusal}; wait for it or end it") from None
    try:
        yield
    finally:
        lock.release()
