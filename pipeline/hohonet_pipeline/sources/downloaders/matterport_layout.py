"""MatterportLayout: its labels are public files, and its pictures are Matterport3D's skyboxes."""

from hohonet.datasets.matterport_layout import labels, pictured
from hohonet.errors import HohonetError
from hohonet_pipeline.sources.client import Client
from hohonet_pipeline.sources.downloaders import matterport3d
from hohonet_pipeline.sources.location import Location

HOUSES = 73


def check_access(location: Location) -> None:
    if size(location):
        receiver = _receiver(location)
        if receiver is not location and (terms := receiver.unaccepted_terms()):
            raise HohonetError(terms[0])
        matterport3d.base_address(location.workspace)


def size(location: Location) -> int:
    if labels(location.whole().files):
        return matterport3d.size_of(_lacking_archives(location))
    houses = 0 if pictured(location.own_files + location.lent_files) else len(location.settings.houses) or HOUSES
    return houses * matterport3d.BYTES_PER_HOUSE[matterport3d.SKYBOXES]


def download(location: Location, client: Client) -> None:
    check_access(location)
    matterport3d.download_archives(client, location.workspace, _receiver(location).root, _lacking_archives(location))


def _receiver(location: Location) -> Location:
    """If Matterport3D is downloaded too, the skyboxes go to its folder, so that they come only once."""
    return location.lender if location.lender and location.lender.settings.download else location


def _lacking_archives(location: Location) -> list[str]:
    labelled, pictures = labels(location.whole().files), pictured(location.own_files + location.lent_files)
    wanted = matterport3d.choose_houses(location.settings.houses, (house for _, house in labelled))
    lacking = set(wanted) - {house for uuid, house in labelled if uuid in pictures}
    return matterport3d.lacking_archives(_receiver(location).root, sorted(lacking), [matterport3d.SKYBOXES])
