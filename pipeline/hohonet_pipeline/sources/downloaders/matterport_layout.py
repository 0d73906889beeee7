"""MatterportLayout: its labels are public files, and its pictures are Matterport3D's skyboxes."""

from hohonet.errors import HohonetError
from hohonet_pipeline.sources.client import Client
from hohonet_pipeline.sources.downloaders import matterport3d
from hohonet_pipeline.sources.origin import Origin, labels

HOUSES = 73


def check_access(origin: Origin) -> None:
    if size(origin):
        receiver = _receiver(origin)
        if receiver is not origin and (terms := receiver.unaccepted_terms()):
            raise HohonetError(terms[0])
        matterport3d.base_address(origin.workspace)


def size(origin: Origin) -> int:
    if labels(origin.whole().files):
        return matterport3d.size_of(_lacking_archives(origin))
    houses = 0 if origin.pictures() else len(origin.settings.houses) or HOUSES
    return houses * matterport3d.BYTES_PER_HOUSE[matterport3d.SKYBOXES]


def download(origin: Origin, client: Client) -> None:
    check_access(origin)
    matterport3d.download_archives(client, origin.workspace, _receiver(origin).root, _lacking_archives(origin))


def _receiver(origin: Origin) -> Origin:
    """If Matterport3D is downloaded too, the skyboxes go to its folder, so that they come only once."""
    return origin.lender if origin.lender and origin.lender.settings.download else origin


def _lacking_archives(origin: Origin) -> list[str]:
    labelled, pictures = labels(origin.whole().files), origin.pictures()
    wanted = matterport3d.choose_houses(origin.settings.houses, (house for _, house in labelled))
    lacking = set(wanted) - {house for uuid, house in labelled if uuid in pictures}
    return matterport3d.lacking_archives(_receiver(origin).root, sorted(lacking), [matterport3d.SKYBOXES])
