"""Downloading Stanford2D3D. Only its panoramas are kept as each tar streams by: a 25th of the bytes."""

import base64
import hashlib
import io
import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast
from urllib.parse import quote

import pyarrow as pa

from hohonet.datasets import Host
from hohonet.errors import HohonetError
from hohonet.files import atomic, write_text
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.sources.client import Client, Damaged, Remote, check_png, compare_digests, until_sound
from hohonet_pipeline.sources.downloading import Environment, is_complete, mark_complete, run, writing_to
from hohonet_pipeline.sources.location import Location

# Only this ending of a member's name is used, and it has no way to say "parent": nothing lands outside the folder.
KEPT = re.compile(r"(?:^|/)(pano/(?:rgb|depth|semantic)/\w[\w.-]*\.png)$")
BLOCK = 1 << 16
BYTES_BETWEEN_BOOKMARKS = 1 << 26

PLAIN_HOST = Host("HOHONET_STANFORD_URL")
REDIVIS = Host("REDIVIS_API_ENDPOINT", "https://redivis.com/api/v1")
TOKEN = "REDIVIS_API_TOKEN"
TABLE = "sdss_data_repository.stanford_2d_3d_semantics_dataset_2d_3d_s:f304:v1_0.no_xyz:ct1f"

MD5 = {
    "1": "21098fbe93b561e30e79197a95fa4fd2",
    "2": "d630696e4588c2329483bc07210d0ba9",
    "3": "09561f6aa6a87f9ae7d1beb3973964fb",
    "4": "6798c3196ae1e9e4d25073c53aec1ad5",
    "5a": "961a490072093fca726a483b74169b48",
    "5b": "85fd6de1a7c7247d8563ed5976dbd06d",
    "6": "71543fc18f2f444fd17243e68f064ff0",
}
PANORAMAS = {"1": 190, "2": 299, "3": 85, "4": 258, "5a": 143, "5b": 230, "6": 208}
BYTES_PER_PANORAMA = 7_000_000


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
    mark_complete(folder)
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


def check_access(location: Location) -> None:
    if _lacking_areas(location):
        environment = Environment(location.workspace)
        if PLAIN_HOST.variable not in environment:
            _token(environment)


def size(location: Location) -> int:
    return BYTES_PER_PANORAMA * sum(PANORAMAS[area] for area in _lacking_areas(location))


def download(location: Location, client: Client) -> None:
    with writing_to(location.root):
        if not (areas := _lacking_areas(location)):
            return
        environment = Environment(location.workspace)
        if PLAIN_HOST.variable in environment:
            archives = _on_plain_host(environment, areas)
        else:
            archives = _on_redivis(environment, areas, client)
        jobs = [partial(keep_panoramas, client, *archives[area], location.root / f"area_{area}") for area in areas]
        run(client, "Stanford2D3D's areas", jobs, len(jobs))


def _lacking_areas(location: Location) -> list[str]:
    return [area for area in location.settings.areas or MD5 if not is_complete(location.root / f"area_{area}")]


def _archive_name(area: str) -> str:
    return f"area_{area}_no_xyz.tar"


def _token(environment: Environment) -> str:
    meaning = f"a Redivis API token with the scope data.data; or set {PLAIN_HOST.variable} to a host of the tars"
    return environment.token(TOKEN, meaning)


def _on_plain_host(environment: Environment, areas: Sequence[str]) -> dict[str, tuple[Remote, str]]:
    base, advice = environment.address(PLAIN_HOST), f"Check that {PLAIN_HOST.variable} is the folder of the tars"
    names = {area: _archive_name(area) for area in areas}
    return {area: (Remote(name, f"{base}/{name}", advice), MD5[area]) for area, name in names.items()}


def _on_redivis(environment: Environment, areas: Sequence[str], client: Client) -> dict[str, tuple[Remote, str]]:
    base, token = environment.address(REDIVIS), _token(environment)
    advice = f"Check that {TOKEN} is current, has the scope data.data, and that your application was approved"
    listing = Remote(
        "Redivis's list of files", f"{base}/tables/{quote(TABLE, '')}/rawFiles?format=arrow", advice, token
    )
    files, _ = client.ask(listing, io.BytesIO(), _read_listing)
    archives = {}
    for area in areas:
        if (name := _archive_name(area)) not in files:
            raise HohonetError(f"Redivis no longer lists {name}. Download it yourself and use `hohonet source`")
        file_id, md5 = files[name]
        archives[area] = Remote(name, f"{base}/rawFiles/{quote(file_id, '')}", advice, token), md5 or MD5[area]
    return archives


def _read_listing(reply: IO[bytes]) -> dict[str, tuple[str, str]]:
    """Each file's id and MD5, by its base name."""
    try:
        rows: list[dict[str, Any]] = pa.ipc.open_stream(reply.read()).read_all().to_pylist()
        return {
            PurePosixPath(row["file_name"]).name: (row["file_id"], base64.b64decode(row.get("md5_hash") or "").hex())
            for row in rows
        }
    except (pa.ArrowException, OSError, KeyError, ValueError):
        raise Damaged("it is not an Arrow table of files") from None
