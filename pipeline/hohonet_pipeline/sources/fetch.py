"""Downloading what a dataset lacks, and saying what the user has to do first."""

from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from hohonet import plugins
from hohonet.datasets import PublicFile
from hohonet.errors import HohonetError
from hohonet_pipeline.sources.client import Client, Remote, check_digest, check_zip
from hohonet_pipeline.sources.downloading import Environment, run, writing_to
from hohonet_pipeline.sources.location import Location
from hohonet_pipeline.sources.settings import DOWNLOADERS, has_downloader


def fetch(workspace: Path, dataset: str) -> None:
    """Download what the settings ask for and is not yet there. If nothing is lacking, no host is contacted."""
    if steps := missing(workspace, dataset):
        raise HohonetError("\n".join(steps))
    location = Location(workspace, dataset)
    with closing(Client()) as client:
        _fetch_public_files(location, client)
        if downloader := _downloader(location):
            downloader.download(location, client)


def missing(workspace: Path, dataset: str) -> list[str]:
    """What the user still has to do before the dataset's source stage can run."""
    steps = []
    try:
        location = Location(workspace, dataset)
        location.check_copy()
        steps += location.unaccepted_terms()
        if downloader := _downloader(location):
            downloader.check_access(location)
        elif (borrows := location.dataset.borrows) and not borrows.pictured(location.own_files + location.lent_files):
            steps.append(f"{location.root} holds no pictures. Set {borrows.lender} to a raw copy or a download")
    except HohonetError as error:
        steps.append(str(error))
    return steps


def download_size(workspace: Path, dataset: str) -> int:
    """Roughly how many bytes of disk the rest of the download will take."""
    try:
        location = Location(workspace, dataset)
        return downloader.size(location) if (downloader := _downloader(location)) else 0
    except HohonetError:
        return 0  # `missing` names the cause


def _downloader(location: Location) -> ModuleType | None:
    """The dataset's module in `downloaders`, if it or its lender is set to be downloaded."""
    wanted = location.settings.download or (location.lender and location.lender.settings.download)
    if wanted and has_downloader(location.name):
        return import_module(plugins.module_name(DOWNLOADERS, location.name, "downloader"))
    return None


def _fetch_public_files(location: Location, client: Client) -> None:
    lacking = {file: place for file, place in location.public_files.items() if not place.is_file()}
    if not lacking:
        return
    if location.settings.path and location.public_folder.resolve().is_relative_to(location.root.resolve()):
        raise HohonetError(f"{location.root} holds the workspace's own data; point at the dataset's folder alone")
    environment = Environment(location.workspace)
    with writing_to(location.public_folder):
        jobs = [
            partial(_save, client, environment.address(file.host), file, place)
            for file, place in lacking.items()
            if not place.is_file()  # another profile's download may have brought it while this one waited
        ]
        run(client, f"{location.dataset.title}'s public files", jobs, len(jobs))


def _save(client: Client, base: str, file: PublicFile, place: Path) -> None:
    advice = f"You can also get it from {file.host.default}/{file.path} and save it as {place}"
    advice += "" if file.sha256 else ", or set `official_pairs: false`"
    check = partial(check_digest, "sha256", file.sha256) if file.sha256 else check_zip
    client.save(Remote(file.name, f"{base}/{file.path}", advice), place, check)
