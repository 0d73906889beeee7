"""Stanford 2D-3D-Semantics: colour, depth and 13 classes in six areas of office buildings."""

from hohonet.datasets import DatasetInfo, pinned

TEST_AREAS = {"fold1": "5", "fold2": "24", "fold3": "136"}
LAYOUT_SPLITS = {"1": "train", "2": "train", "3": "val", "4": "train", "5": "test", "6": "train"}

LABEL_TABLES = {"assets/semantic_labels.json": "735765d68387ce324fc3d5c1cd49c32791c5ac0ab179ff06fd35defdaab08110"}
LAYOUT_LISTS = {
    "gt/pano_id_area_1.txt": "aabfb69d552fd3dbf5d0cad198593e24e22916c688a875e583d42cfec23eb1ba",
    "gt/pano_id_area_2.txt": "f3b5af3bc1744d956593a39c163e3cce8e0a75bcb5c3b510c04cf9d56ac2a7fb",
    "gt/pano_id_area_3.txt": "30f8f3ede94d0e7ee6317493eee6820d29aa9ba6c8e5e427b0bcbc07dd1fb15b",
    "gt/pano_id_area_4.txt": "c7a670a6417c703ed47dc4d4fa1908e330ea6d0207f83a94c8a8f751c78f1841",
    "gt/pano_id_area_5.txt": "3001fde169730872e865d88e4785e818220597f24e7c09c324d59b9444372931",
    "gt/pano_id_area_6.txt": "0f7240001de1464d9cd62d2d2d4c2291ce604abbf8b177e48357623ed2624fb0",
}


def _areas_of_splits() -> dict[str, set[str]]:
    areas: dict[str, set[str]] = {}
    for area, split in LAYOUT_SPLITS.items():
        areas.setdefault(f"layout/{split}", set()).add(area)
    for fold, tested in TEST_AREAS.items():
        areas |= {f"{fold}/test": set(tested), f"{fold}/train": set(LAYOUT_SPLITS) - set(tested)}
    return areas | {"train": areas["fold1/train"], "test": areas["fold1/test"]}


INFO = DatasetInfo(
    title="Stanford2D3D",
    terms="Stanford2D3D's licence (https://sdss.redivis.com/datasets/f304-a3vhsvcaf)",
    panoramas=1413,
    published_panoramas={"train": 1040, "test": 373, "fold1/train": 1040, "fold1/test": 373}
    | {"fold2/train": 856, "fold2/test": 557, "fold3/train": 930, "fold3/test": 483}
    | {"layout/train": 404, "layout/val": 33, "layout/test": 113},
    about_counts="Published counts are those of UniFuse's lists of panoramas under the official folds, and of "
    "LayoutNet's lists. A house is one of the seven scanned areas.",
    overlaps=_areas_of_splits(),
    sign=(r"/pano/rgb/|/area_[1-6][ab]?/(rgb|img)/", "area_*/pano/rgb or area_*/rgb"),
    unused=r"/area_[1-6][ab]?/(data|raw|3d|pano/(normal|global_xyz|semantic_pretty|pose))/",
    public=pinned("alexsax/2D-3D-Semantics/54a532959b20203ea4c3fcc26f5c8bf678d6fdb4", LABEL_TABLES)
    + pinned("zouchuhang/LayoutNet/95293bfb8ff787dd3b02c8a52a147a703024980f", LAYOUT_LISTS),
    part=r"/area_{}[ab]?/",
    areas=("1", "2", "3", "4", "5a", "5b", "6"),
)
