"""Keeping the panoramas of a Stanford2D3D tar as it streams by: a 25th of its bytes, and the tar is never stored."""

import hashlib
import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, cast

from hohonet.files import atomic, write_text
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.downloads.checks import check_png, compare_digests
from hohonet_pipeline.downloads.client import Client, Damaged, Remote, until_sound
from hohonet_pipeline.downloads.receipts import write_receipt

# Only this ending of a member's name is used, and it has no way to say "parent": nothing lands outside the folder.
KEPT = re.compile(r"(?:^|/)(pano/(?:rgb|depth|semantic)/\w[\w.-]*\.png)$")
BLOCK = 1 << 16
BYTES_BETWEEN_BOOKMARKS = 1 << 26


class _Stream:
    """Chunks as the file that `tarfile` reads, hashed on the way."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self.md5 = hashlib.md5(usedforsecurity=False)

    def read(self, size: int) -> bytes:
        # In its stream mode tarfile buffers, so it takes any number of bytes.
        chunk = next(self._chunks, b"")
        self.md5.update(chunk)
        return chunk


def keep_panoramas(client: Client, remote: Remote, md5: str, folder: Path) -> None:
    """Fill `folder`/pano, once all is verified.

    A killed download goes on from a bookmark. An MD5 cannot be taken up midway, so in that case the checksums inside
    each kept picture stand in for it.
    """
    unfinished = folder.with_name(f".{folder.name}.unfinished")
    ignore_in_git(folder.parent, [folder.name, unfinished.name])
    bookmark = unfinished / "bookmark"

    def attempt() -> None:
        start = int(bookmark.read_text()) if bookmark.exists() else 0
        try:
            with closing(client.stream(remote, start)) as chunks:
                stream = _Stream(chunks)
                _unpack(stream, start, bookmark)
            if start:
                for picture in unfinished.glob("pano/*/[!.]*.png"):
                    check_png(picture)
            else:
                compare_digests("md5", md5, stream.md5.hexdigest())
        except Damaged:
            shutil.rmtree(unfinished, ignore_errors=True)
            raise

    until_sound(remote, attempt)
    for picture in list(unfinished.glob("pano/*/[!.]*.png")):
        place = folder / picture.relative_to(unfinished)
        place.parent.mkdir(parents=True, exist_ok=True)
        picture.replace(place)
    write_receipt(folder)
    shutil.rmtree(unfinished, ignore_errors=True)


def _unpack(stream: _Stream, start: int, bookmark: Path) -> None:
    marked = 0
    try:
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", bufsize=BLOCK) as tar:
            for member in tar:
                kept = KEPT.search(member.name) if member.isfile() else None
                if kept or member.offset - marked > BYTES_BETWEEN_BOOKMARKS:
                    marked = member.offset
                    write_text(bookmark, str(start + marked))
                if kept and (content := tar.extractfile(member)):
                    with atomic(bookmark.parent / kept[1]) as temporary, temporary.open("wb") as file:
                        shutil.copyfileobj(content, file)
            # tarfile takes a damaged header, or the stream's end, for the end of the archive. The real one is zeros.
            assert tar.fileobj is not None
            ending = tar.fileobj.read(BLOCK)
            if not ending or any(ending):
                raise tarfile.ReadError
    except tarfile.TarError:
        raise Damaged("it is not a whole tar archive") from None
    while stream.read(BLOCK):
        pass
