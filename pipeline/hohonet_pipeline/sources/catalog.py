"""What is known of each public dataset without asking its host."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from hohonet.data.source import SourceFile


@dataclass(frozen=True)
class Host:
    """A base address, which the environment variable replaces."""

    variable: str
    default: str | None = None


GITHUB = Host("HOHONET_LISTS_URL", "https://raw.githubusercontent.com")
PSMNET = Host("HOHONET_PSMNET_URL", "https://files.zillowstatic.com/research/public/StaticFiles/psmnet")


@dataclass(frozen=True)
class PublicFile:
    """A list or a zip of labels that anyone may download. A zip is recognised by its `members`, packed or not."""

    path: str
    sha256: str | None
    members: str | None = None
    host: Host = GITHUB

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def is_among(self, files: Sequence[SourceFile]) -> bool:
        pattern = re.compile(f"(^|/){self.members or re.escape(self.name)}$", re.IGNORECASE)
        return any(pattern.search(file.name) for file in files)


@dataclass(frozen=True)
class Dataset:
    """`options` are its own keys in sources.yaml. The two patterns are searched for in a file's path:

    `part` finds the house or area put in place of `{}`, and `unused` finds what a full copy holds and no reader opens.
    """

    title: str
    terms: str = ""
    options: Sequence[str] = ()
    public: Sequence[PublicFile] = ()
    part: str = r"/{}[/_.]"
    unused: str = r"(?!)"


def _pinned(repository: str, commit: str, checksums: Mapping[str, str]) -> list[PublicFile]:
    return [PublicFile(f"{repository}/{commit}/{path}", sha256) for path, sha256 in checksums.items()]


LABEL = r"(?P<house>[^/]+)_(?P<uuid>[0-9a-f]{32})_label\.json"
PAIR_FILES = [PublicFile(f"{split}.zip", None, r"home_\d+_[^/]+\.json", PSMNET) for split in ("train", "valid", "test")]

_MATTERPORT_TERMS = "Matterport3D's terms of use (https://github.com/niessner/Matterport)"
_UNUSED_OF_MATTERPORT = (
    r"/(cameras|matterport_(camera_intrinsics|camera_poses|color_images|depth_images|hdr_images|mesh)"
    r"|undistorted_(color|normal)_images|(house|region)_segmentations|image_overlap_data|poisson_meshes|sens)/"
)
_LAYOUT_LABELS = ("ericsujw/Matterport3DLayoutAnnotation", "b28905e3842961916b0fea1a7a208012c771e7d9")

DATASETS = {
    "matterport3d": Dataset(
        "Matterport3D",
        _MATTERPORT_TERMS,
        ["houses"],
        _pinned(
            "niessner/Matterport",
            "8cd7c81aff5824d578caa8cf5b79e2896bfe7f34",
            {
                "tasks/benchmark/scenes_train.txt": "05c5abb605bb384a249d3a0aae8435f83f63c2c6b92c4cadff1fc29e9982de86",
                "tasks/benchmark/scenes_val.txt": "7842c723b34741dee494ec9c99c66d568e22e181c1bd4053c5c066425fbe365e",
                "tasks/benchmark/scenes_test.txt": "f2a6d6fdc871e335eabe598fe0f20e2548f186abac24da868156311b91e6e2d4",
            },
        ),
        unused=_UNUSED_OF_MATTERPORT,
    ),
    "matterport_layout": Dataset(
        "MatterportLayout",
        _MATTERPORT_TERMS,
        ["houses"],
        [
            PublicFile(
                "/".join([*_LAYOUT_LABELS, "label_data.zip"]),
                "b1706bdc3fe1c19c45c56e67cd402b255f149fc079ee23f2cc2ef895cf4b76d2",
                LABEL,
            ),
            *_pinned(
                *_LAYOUT_LABELS,
                {
                    "data_list/mp3d_train.txt": "f897b52dfb523cd144d76a54a26c9f4943c0f6165cdc0f718db74bdee33bbd6c",
                    "data_list/mp3d_val.txt": "d7844ee2bcc1caccf60abb824a5ba30b326ad913a20d3532dc31860b5a052559",
                    "data_list/mp3d_test.txt": "29d8381ebbdc76343df4a0f174ebc0f1974aca74ad95d5268c83c0c38868cdb1",
                },
            ),
        ],
        unused=f"{_UNUSED_OF_MATTERPORT}|/undistorted_depth_images/",
    ),
    "stanford2d3d": Dataset(
        "Stanford2D3D",
        "Stanford2D3D's licence (https://sdss.redivis.com/datasets/f304-a3vhsvcaf)",
        ["areas"],
        [
            *_pinned(
                "alexsax/2D-3D-Semantics",
                "54a532959b20203ea4c3fcc26f5c8bf678d6fdb4",
                {"assets/semantic_labels.json": "735765d68387ce324fc3d5c1cd49c32791c5ac0ab179ff06fd35defdaab08110"},
            ),
            *_pinned(
                "zouchuhang/LayoutNet",
                "95293bfb8ff787dd3b02c8a52a147a703024980f",
                {
                    "gt/pano_id_area_1.txt": "aabfb69d552fd3dbf5d0cad198593e24e22916c688a875e583d42cfec23eb1ba",
                    "gt/pano_id_area_2.txt": "f3b5af3bc1744d956593a39c163e3cce8e0a75bcb5c3b510c04cf9d56ac2a7fb",
                    "gt/pano_id_area_3.txt": "30f8f3ede94d0e7ee6317493eee6820d29aa9ba6c8e5e427b0bcbc07dd1fb15b",
                    "gt/pano_id_area_4.txt": "c7a670a6417c703ed47dc4d4fa1908e330ea6d0207f83a94c8a8f751c78f1841",
                    "gt/pano_id_area_5.txt": "3001fde169730872e865d88e4785e818220597f24e7c09c324d59b9444372931",
                    "gt/pano_id_area_6.txt": "0f7240001de1464d9cd62d2d2d4c2291ce604abbf8b177e48357623ed2624fb0",
                },
            ),
        ],
        part=r"/area_{}[ab]?/",
        unused=r"/area_[1-6][ab]?/(data|raw|3d|pano/(normal|global_xyz|semantic_pretty|pose))/",
    ),
    "zind": Dataset(
        "ZInD",
        "ZInD's terms of use (https://github.com/zillow/zind)",
        ["houses", "share", "official_pairs"],
        _pinned(
            "zillow/zind",
            "06cfdbf295fa21500a857efe81f80f2243b8fb40",
            {"zind_partition.json": "84a7810254ab39dcdca2bbebd5abcfa5f4a6af509374f28f2dd69687d2396250"},
        ),
        part=r"/(home_)?0*{}[/_]",
        unused=r"/(floor_plans/|zind_response\.json$|download_status\.json$|zind\.log$)",
    ),
}


def dataset_named(name: str) -> Dataset:
    """Any other name is the user's own data, which is never downloaded."""
    return DATASETS.get(name) or Dataset(name)
