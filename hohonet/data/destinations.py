"""Where a cache may be written. It replaces its whole folder, so that folder may hold an earlier cache and no more."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hohonet import git_ignore
from hohonet.data import cache
from hohonet.data.source import Source
from hohonet.errors import HohonetError

SHARDS = "shards"
OWN_NAMES = (SHARDS, cache.DESCRIPTION, cache.INDEX, f"{cache.REJECTS}.parquet", f"{cache.UNREAD}.parquet")
SHARD = re.compile(r"\d{5,}\.npz")


def check_destination(out: Path, source: Source) -> None:
    root = source.root.resolve()
    if out.is_relative_to(root) or root.is_relative_to(out):
        raise HohonetError(f"the source {source.root} and the output {out} must not lie one inside the other")
    check_writable(out)
    check_writable(out.parent)  # the work is done beside it
    if foreign := next(_foreign(out), None):
        raise HohonetError(f"{out} holds files that are not a cache's ({foreign}); choose another folder")


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written in. Nothing is made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise HohonetError(f"{nearest} is a file; choose a new or empty folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise HohonetError(f"{nearest} cannot be written in; choose another folder")


def _foreign(out: Path) -> Iterator[str]:
    """The names in `out` that no earlier preparation wrote."""
    # A damaged description must not stop the data from being prepared again, but one alone may be anybody's.
    own = set(OWN_NAMES) if (out / cache.DESCRIPTION).is_file() and (out / cache.INDEX).is_file() else set()
    with suppress(HohonetError):
        own = {*OWN_NAMES, *(f"{name}.parquet" for name in cache.Cache(out).description["parts"])}
    with suppress(OSError):
        if (out / git_ignore.FILE).read_bytes().startswith(git_ignore.HEADING.encode()):
            own.add(git_ignore.FILE)
    yield from (path.name for path in sorted(out.glob("*")) if path.name not in own)
    yield from (f"{SHARDS}/{path.name}" for path in sorted(out.glob(f"{SHARDS}/*")) if not SHARD.fullmatch(path.name))
