"""ZInD from the Bridge API: an index of annotated homes, which links each panorama and gives its MD5."""

import json
import re
import shlex
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import httpx
import ijson

from hohonet.datasets import Host
from hohonet.datasets.zind import PARTITION
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.sources.client import Client, Damaged, Remote, Unavailable, check_digest
from hohonet_pipeline.sources.downloading import Environment, is_complete, mark_complete, run, writing_to
from hohonet_pipeline.sources.location import Location

BRIDGE = Host("HOHONET_ZIND_URL", "https://api.bridgedataoutput.com/api/v2/OData/zgindoor/Indoor/replication")
TOKEN = "ZIND_SERVER_TOKEN"
KEYS = ("merger", "redraw", "scale_meters_per_coordinate", "floorplan_to_redraw_transformation")
HOMES = 1575
BYTES_PER_HOME = 25_400_000


def check_access(location: Location) -> None:
    if size(location):
        _token(Environment(location.workspace))


def size(location: Location) -> int:
    lacking = _lacking_homes(location)
    return round(BYTES_PER_HOME * (HOMES * (location.settings.share or 1) if lacking is None else len(lacking)))


def download(location: Location, client: Client) -> None:
    with writing_to(location.root):
        if not (lacking := _lacking_homes(location)):
            return
        ignore_in_git(location.root, sorted(lacking))
        # The index is not kept: its links are for the token's holder alone.
        with closing(_index(client, Environment(location.workspace), location.root)) as homes:

            def jobs() -> Iterator[partial]:
                for home in homes:
                    if (name := _plain(home.get("home_id")).zfill(4)) in lacking:
                        lacking.remove(name)
                        yield partial(_download_home, client, home, location.root / name)

            run(client, "ZInD's homes", jobs(), len(lacking))
        # Otherwise a part of the dataset would be scored as the whole.
        if lacking:
            raise HohonetError(
                f"ZInD's index lacks {len(lacking)} of the homes that are wanted, such as {min(lacking)}. The others "
                f"are kept; `hohonet source zind {shlex.quote(str(location.root))} --official-pairs` goes on with those"
            )


def _token(environment: Environment) -> str:
    return environment.token(TOKEN, "the Server Token on the API ACCESS tab of https://bridgedataoutput.com/login")


def _lacking_homes(location: Location) -> set[str] | None:
    """None until the partition, which names every home, has arrived."""
    if not (homes := location.settings.houses):
        if not (partition := location.whole().find(PARTITION)):
            return None
        homes = tuple(location.wanted_parts() or chain.from_iterable(partition.read_json().values()))
    return {home for home in homes if not is_complete(location.root / home)}


def _index(client: Client, environment: Environment, scratch: Path) -> Generator[dict[str, Any], None, None]:
    """Each home of each page. A page can be hundreds of megabytes, so it is read from disk a home at a time."""
    first, token = httpx.URL(environment.address(BRIDGE)), _token(environment)
    advice = f"Check {TOKEN}, and that Zillow has approved your request"
    page, visited = first, set()
    while page not in visited:
        visited.add(page)
        ours = (page.scheme, page.netloc) == (first.scheme, first.netloc)
        with tempfile.TemporaryFile(dir=scratch) as reply:
            remote = Remote("ZInD's index", str(page), advice, token if ours else None)
            in_body, in_header = client.ask(remote, reply, _next_link)
            reply.seek(0)
            if not next(ijson.items(reply, "value.item"), None):
                if page == first:
                    raise HohonetError(f"ZInD's index lists no home. {advice}")
                return  # even the last page links on, to what may be added later
            reply.seek(0)
            yield from ijson.items(reply, "value.item", use_float=True)
        page = page.join(link) if (link := in_body or in_header) else page


def _next_link(reply: IO[bytes]) -> str | None:
    """Reads the whole page, which proves it sound before any home is taken from it."""
    try:
        return next(iter(list(ijson.items(reply, "@odata.nextLink"))), None)
    except (ijson.JSONError, UnicodeDecodeError):
        raise Damaged("it is not JSON") from None


def _plain(name: object) -> str:
    """The index's names become file names, so they must not lead out of the folder."""
    if not isinstance(name, str | int) or not re.fullmatch(r"\w[\w.-]*", str(name)):
        raise Unavailable(
            "ZInD's index has a home, floor or room whose name cannot be a file's. Has its format changed?"
        )
    return str(name)


def _download_home(client: Client, home: dict[str, Any], folder: Path) -> None:
    try:
        pictures = _localise(home)
    except (KeyError, TypeError, AttributeError):
        raise Unavailable(f"home {folder.name} lacks ZInD's fields in the index. Has its format changed?") from None
    write_text(folder / "zind_data.json", json.dumps({key: home[key] for key in KEYS if key in home}))
    advice = (
        f"If that lasts, `hohonet source zind {shlex.quote(str(folder.parent))} --official-pairs` goes on without it"
    )
    failures = []
    for name, (url, md5) in pictures.items():
        check = partial(check_digest, "md5", md5)
        with suppress(FileNotFoundError, Damaged):
            check(folder / name)
            continue
        try:
            client.save(Remote(f"{folder.name}/{name}", url, advice), folder / name, check)
        except Unavailable as failure:
            failures.append(failure)
            if len(failures) > 1:
                break  # more likely the host's fault than the file's
    if failures:
        raise failures[0]
    mark_complete(folder)


def _localise(home: dict[str, Any]) -> dict[str, tuple[str, str]]:
    """Replace the home's links by the paths that Zillow's script gives. Returns each panorama's link and MD5."""
    pictures = {}
    for floor, rooms in home["merger"].items():
        for part, panoramas in (item for parts in rooms.values() for item in parts.items()):
            for key, panorama in panoramas.items():
                name = f"panos/{_plain(f'{floor}_{part}_{key}')}.jpg"
                pictures[name] = str(panorama["image_path"]), panorama["checksum"].lower()
                panorama["image_path"] = name
    for floor, plan in (home.get("floorplan_to_redraw_transformation") or {}).items():
        plan["image_path"] = f"floor_plans/{floor}.png"
    return pictures
