"""The download stage's work."""

from contextlib import closing
from functools import partial
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet_pipeline.sources.catalog import PublicFile
from hohonet_pipeline.sources.client import Client, Remote, check_digest, check_zip
from hohonet_pipeline.sources.downloading import Environment, run, writing_to
from hohonet_pipeline.sources.origin import Origin, missing


def fetch(workspace: Path, dataset: str) -> None:
    """Download what the settings ask for and is not yet there. If nothing is lacking, no host is contacted."""
    if steps := missing(workspace, dataset):
        raise HohonetError("\n".join(steps))
    origin = Origin(workspace, dataset)
    with closing(Client()) as client:
        _fetch_public_files(origin, client)
        if origin.downloader:
            origin.downloader.download(origin, client)


def _fetch_public_files(origin: Origin, client: Client) -> None:
    lacking = {file: place for file, place in origin.public_files.items() if not place.is_file()}
    if not lacking:
        return
    if origin.settings.path and origin.public_folder.resolve().is_relative_to(origin.root.resolve()):
        raise HohonetError(f"{origin.root} holds the workspace's own data; point at the dataset's folder alone")
    environment = Environment(origin.workspace)
    with writing_to(origin.public_folder):
        jobs = [
            partial(_save, client, environment.address(file.host), file, place)
            for file, place in lacking.items()
            if not place.is_file()  # another profile's download may have brought it while this one waited
        ]
        run(client, f"{origin.dataset.title}'s public files", jobs, len(jobs))


def _save(client: Client, base: str, file: PublicFile, place: Path) -> None:
    advice = f"You can also get it from {file.host.default}/{file.path} and save it as {place}"
    advice += "" if file.sha256 else ", or set `official_pairs: false`"
    check = partial(check_digest, "sha256", file.sha256) if file.sha256 else check_zip
    client.save(Remote(file.name, f"{base}/{file.path}", advice), place, check)
