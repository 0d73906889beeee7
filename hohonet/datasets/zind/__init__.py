"""The Zillow Indoor Dataset: panoramas of 1,575 homes, with layouts and camera poses."""

from hohonet.data.source import Source
from hohonet.datasets import DatasetInfo, Host, PublicFile, pinned
from hohonet.errors import HohonetError

PARTITION = "zind_partition.json"
LISTS = {PARTITION: "84a7810254ab39dcdca2bbebd5abcfa5f4a6af509374f28f2dd69687d2396250"}
PAIR = r"home_\d+_[^/]+\.json"
PSMNET = Host("HOHONET_PSMNET_URL", "https://files.zillowstatic.com/research/public/StaticFiles/psmnet")


def homes_by_split(source: Source) -> list[list[str]]:
    """The homes of each split of the official partition, in order."""
    file = source.require(PARTITION, "The download stage fetches it.")
    try:
        return [sorted(str(home).zfill(4) for home in homes) for homes in file.read_json().values()]
    except (AttributeError, TypeError):
        raise HohonetError(f"{file} must map train, val and test to lists of homes") from None


INFO = DatasetInfo(
    title="ZInD",
    terms="ZInD's terms of use (https://github.com/zillow/zind)",
    panoramas=67448,
    bytes_per_pixel=3,
    published_houses={"train": 1260, "val": 157, "test": 158},
    about_counts="Published counts are those of the official partition.",
    overlaps={f"standard/{split}": {split} for split in ("train", "val", "test")},
    sign=(r"/zind_data\.json$", "any home's zind_data.json"),
    unused=r"/(floor_plans/|zind_response\.json$|download_status\.json$|zind\.log$)",
    public=pinned("zillow/zind/06cfdbf295fa21500a857efe81f80f2243b8fb40", LISTS),
    part=r"/(home_)?{}[/_]",
    house_digits=4,
    houses_by_split=homes_by_split,
    pair_files=[PublicFile(f"{name}.zip", None, PAIR, PSMNET) for name in ("train", "valid", "test")],
)
