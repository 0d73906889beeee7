"""Downloading from Matterport's host: one zip per house and type of file, laid out as its own script does."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from hohonet.datasets import Host
from hohonet.errors import HohonetError
from hohonet.git_ignore import ignore_in_git
from hohonet.settings import unknown
from hohonet_pipeline.sources.client import Client, Remote, check_zip
from hohonet_pipeline.sources.downloading import Environment, run, writing_to
from hohonet_pipeline.sources.location import Location

HOST = Host("HOHONET_MATTERPORT_URL")
SKYBOXES = "matterport_skybox_images"
# One real panorama's files times the 120 panoramas of the average house.
BYTES_PER_HOUSE = {
    SKYBOXES: 170_000_000,
    "undistorted_depth_images": 1_760_000_000,
    "undistorted_camera_parameters": 100_000,
}

HOUSES = 90


def choose_houses(asked: Sequence[str], known: Iterable[str]) -> list[str]:
    """The houses asked for, or else all, as the host spells them."""
    spelling = {house.lower(): house for house in known}
    if strangers := [house for house in asked if house.lower() not in spelling]:
        raise HohonetError(unknown("house", strangers[0], spelling.values()))
    return sorted({spelling[house.lower()] for house in asked or spelling})


def size_of(archives: Iterable[str]) -> int:
    return sum(BYTES_PER_HOUSE[Path(name).stem] for name in archives)


def lacking_archives(folder: Path, houses: Iterable[str], types: Sequence[str]) -> list[str]:
    names = (f"v1/scans/{house}/{kind}.zip" for house in houses for kind in types)
    return [name for name in names if not (folder / name).is_file()]


def base_address(workspace: Path) -> str:
    return Environment(workspace).address(HOST, "the BASE_URL in the download_mp.py that Matterport sent you")


def download_archives(client: Client, workspace: Path, folder: Path, names: Sequence[str]) -> None:
    with writing_to(folder):
        # The other Matterport dataset's download may have brought some while this one waited.
        if names := [name for name in names if not (folder / name).is_file()]:
            ignore_in_git(folder, ["v1"])
            base, advice = base_address(workspace), f"Check {HOST.variable} against BASE_URL in download_mp.py"
            remotes = (Remote(name, f"{base}/{name}", advice) for name in names)
            jobs = (partial(client.save, remote, folder / remote.name, check_zip) for remote in remotes)
            run(client, "Matterport3D's archives", jobs, len(names))


def check_access(location: Location) -> None:
    if size(location):
        base_address(location.workspace)


def size(location: Location) -> int:
    if houses := _listed_houses(location):
        return size_of(_lacking_archives(location, houses))
    return (len(location.settings.houses) or HOUSES) * sum(BYTES_PER_HOUSE.values())


def download(location: Location, client: Client) -> None:
    archives = _lacking_archives(location, _listed_houses(location))
    download_archives(client, location.workspace, location.root, archives)


def _lacking_archives(location: Location, listed: list[str]) -> list[str]:
    houses = choose_houses(location.settings.houses, listed)
    return lacking_archives(location.root, houses, list(BYTES_PER_HOUSE))


def _listed_houses(location: Location) -> list[str]:
    """The official splits name every house. There are none before the lists have arrived."""
    source = location.whole()
    lists = (source.find(file.name) for file in location.dataset.public)
    return sorted({house for file in lists if file for house in re.findall(r"\w+", file.read_text())})
