"""MatterportLayout: room layouts for some of Matterport3D's panoramas. It may borrow that dataset's skyboxes."""

import re
from collections.abc import Sequence

from hohonet.data.source import SourceFile
from hohonet.datasets import Borrowing, DatasetInfo, PublicFile, matterport3d, pinned

LABEL = re.compile(r"(?P<house>[^/]+)_(?P<uuid>[0-9a-f]{32})_label\.json", re.IGNORECASE)
# A skybox's face, or an aligned `<house>_<uuid>.png`. UniFuse's stitched `<uuid>.jpg` is neither.
PICTURE = re.compile(r"([0-9a-f]{32})_skybox\d_sami\.jpg$|_([0-9a-f]{32})\.(?:jpe?g|png)$", re.IGNORECASE)

COMMIT = "ericsujw/Matterport3DLayoutAnnotation/b28905e3842961916b0fea1a7a208012c771e7d9"
LABELS_SHA256 = "b1706bdc3fe1c19c45c56e67cd402b255f149fc079ee23f2cc2ef895cf4b76d2"
LISTS = {
    "data_list/mp3d_train.txt": "f897b52dfb523cd144d76a54a26c9f4943c0f6165cdc0f718db74bdee33bbd6c",
    "data_list/mp3d_val.txt": "d7844ee2bcc1caccf60abb824a5ba30b326ad913a20d3532dc31860b5a052559",
    "data_list/mp3d_test.txt": "29d8381ebbdc76343df4a0f174ebc0f1974aca74ad95d5268c83c0c38868cdb1",
}


def labels(files: Sequence[SourceFile]) -> list[tuple[str, str]]:
    """The uuid and the house of each label."""
    matches = (LABEL.fullmatch(file.name.rpartition("/")[2]) for file in files)
    return [(match["uuid"].lower(), match["house"]) for match in matches if match]


def pictured(files: Sequence[SourceFile]) -> set[str]:
    """The uuids of the panoramas of which there is a picture."""
    return {(match[1] or match[2]).lower() for file in files if (match := PICTURE.search(file.name))}


INFO = DatasetInfo(
    title="MatterportLayout",
    terms=matterport3d.INFO.terms,
    panoramas=2295,
    bytes_per_pixel=3,
    published_panoramas={"train": 1647, "val": 190, "test": 458},
    published_houses={"train": 48, "val": 10, "test": 15},
    about_counts="Published counts are those of the official lists. This is not Matterport3D's split.",
    unused=f"{matterport3d.INFO.unused}|/undistorted_depth_images/",
    public=[PublicFile(f"{COMMIT}/label_data.zip", LABELS_SHA256, LABEL.pattern), *pinned(COMMIT, LISTS)],
    borrows=Borrowing("matterport3d", r"_sami\.jpg$", lambda files: {uuid for uuid, _ in labels(files)}, pictured),
    part=matterport3d.INFO.part,
)
