"""What `--data` names: a cache, or a folder of the user's own panoramas."""

import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hohonet import ranks
from hohonet.data.cache import DESCRIPTION, Cache
from hohonet.data.checks import require_sound
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet_pipeline.reports import data_summary

# Past this, preparing a folder again for every command costs more than a cache on disk.
MAX_FILES = 2000


def is_cache(data: Path) -> bool:
    return (data / DESCRIPTION).is_file()


@contextmanager
def opened(data: Path, height: int) -> Iterator[Cache]:
    """A folder is prepared at `height` for this once. The same files give the same cache, so a training resumes."""
    if is_cache(data):
        cache = Cache(data)
        if cache.description.get("drawn_split"):
            _tell(data, [next(data_summary.remarks(cache))])
        yield cache
        return
    if not data.exists():
        raise HohonetError(f"{data} does not exist")
    source = Source(data)
    by_hand = f"`hohonet prepare folder --source {shlex.quote(str(data))} --out CACHE --height {height}`"
    if len(source.files) > MAX_FILES:
        raise HohonetError(f"{data} has over {MAX_FILES:,} files; run {by_hand} once, and give --data CACHE")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            cache = prepare("folder", source, Path(scratch, "cache"), [height], check=require_sound, workers=1)
        except HohonetError as error:
            lines = [line for line in str(error).splitlines() if Path(scratch).name not in line]
            raise HohonetError("\n".join([*lines, f"To set a reader's options, first run {by_hand}"])) from None
        _tell(data, [*data_summary.remarks(cache), *map(str.strip, data_summary.passed_over(cache))])
        try:
            yield cache
        except HohonetError as error:
            raise HohonetError(str(error).replace(str(cache.folder), str(data))) from None


def _tell(data: Path, lines: list[str]) -> None:
    """On stderr, so that scripts which read the scores find them as they were."""
    if lines:
        ranks.on_first(sys.stderr.write, "".join(f"{data}: {line}\n" for line in lines))
