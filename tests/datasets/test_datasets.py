"""Each writer, read back through the reader of the real dataset."""

import ast
import hashlib
import json
import re
import subprocess
import sys
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import shapely

import hohonet
import hohonet_pipeline
from download_rig import rig  # noqa: F401
from hohonet import plugins
from hohonet.data.checks import require_sound
from hohonet.data.prepare import prepare
from hohonet.data.reader import DATASETS
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.data.source import Source
from hohonet.data.synthetic.camera import panorama_lens, photograph
from hohonet.data.synthetic.generate import Homes, Writer, generate, writer_module
from hohonet.datasets import dataset_named, find_info
from hohonet.datasets.zind.writer import place_tripods
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.sphere import pixel_rays
from hohonet.plugins import subclass_in
from hohonet_pipeline.config.schema import Dataset
from hohonet_pipeline.resolve.rows import refuse_shared_splits
from hohonet_pipeline.sources.fetch import missing
from hohonet_pipeline.sources.settings import canonical_name, change_source

SIZES = {
    "stanford2d3d": Homes(homes=7, panoramas=4, height=64),
    "zind": Homes(homes=5, panoramas=10, height=64),
    "matterport3d": Homes(homes=3, panoramas=2, height=128),
    "matterport_layout": Homes(homes=3, panoramas=5, height=128),
}
TINY = Homes(homes=2, panoramas=1, height=16)

READER = """
from hohonet.datasets.folder.reader import Folder
class Own(Folder):
    title = "Lab"
    house_family = "own_lab"
"""
WRITER = """
from hohonet.datasets.folder.writer import FolderWriter
class OwnWriter(FolderWriter): ...
"""
INFO = """
from hohonet.datasets import DatasetInfo
INFO = DatasetInfo(
    "Lab", "the lab's licence", 120, overlaps={"small": {"train"}}, sign=("jpg$", "any picture"), part="/{}/"
)
"""
DOWNLOADER = """
from hohonet.files import write_text
def check_access(location): ...
def size(location): return 3
def download(location, client): write_text(location.root / "arrived.txt", "yes")
"""
PLUGIN_FILES = {
    "own_lab": {
        "datasets/own_lab/__init__.py": INFO,
        "datasets/own_lab/reader.py": READER,
        "datasets/own_lab/writer.py": WRITER,
        "downloaders/own_lab.py": DOWNLOADER,
    },
    "one_file": {"readers/one_file.py": READER + WRITER},
}


@pytest.fixture
def plugin_datasets(tmp_path, monkeypatch):
    for files in PLUGIN_FILES.values():
        for name, text in files.items():
            write_text(tmp_path / "own" / plugins.OWN / name, text)
    monkeypatch.syspath_prepend(tmp_path / "own")
    yield tmp_path / "own"
    for name in [name for name in sys.modules if name.startswith(plugins.OWN)]:
        del sys.modules[name]


def size_of(dataset):
    """`SIZES` holds only what the tests of single datasets, below, need."""
    return SIZES.get(dataset, Homes(homes=3, panoramas=2, height=64))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    @cache
    def make(dataset):
        folder = tmp_path_factory.mktemp(dataset)
        generate(dataset, folder / "raw", size_of(dataset), workers=1)
        return folder / "raw", prepare(
            dataset, Source(folder / "raw"), folder / "cache", [size_of(dataset).height], workers=1
        )

    return make


def records(cache):
    return [cache.read(position) for position in range(len(cache))]


def first_home(dataset, settings=None):
    writer = subclass_in(writer_module(dataset), Writer)
    return writer(None, **(settings or SIZES[dataset]).model_dump()).build(0)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("dataset", [*plugins.names(DATASETS), *PLUGIN_FILES])
def test_every_dataset_goes_from_its_writer_through_its_reader_and_the_checks(prepared, dataset, request):
    if dataset in PLUGIN_FILES:
        request.getfixturevalue("plugin_datasets")
    (_, cache), size, info = prepared(dataset), size_of(dataset), dataset_named(dataset)
    assert len(cache) == size.homes * size.panoramas
    splits = set(cache.index["split"])
    assert {"train", "test"} <= splits <= {"train", "val", "test"}
    assert splits >= {"val"} & {*info.published_panoramas, *info.published_houses}
    require_sound(cache)
    named = splits.union(*cache.index["subsets"])
    houses = {name: set(cache.index["house"].iloc[cache.select([name])]) for name in named}
    for first, second in combinations(named, 2):
        if houses[first] & houses[second]:
            assert info.overlaps.get(first, {first}) & info.overlaps.get(second, {second}), (first, second)


def test_a_plugin_declares_what_a_built_in_dataset_does(plugin_datasets, prepared, rig):  # noqa: F811
    raw, cache = prepared("own_lab")
    assert cache.description["house_family"] == "own_lab"
    assert Dataset(format="own_lab", report="main").panoramas == 120
    assert Dataset(format="own_lab", report="main", source="another_lab").panoramas is None
    with pytest.raises(HohonetError, match="shares houses"):
        refuse_shared_splits("row", "own_lab", ["train"], ["small"])
    with pytest.raises(HohonetError, match="does not hold any picture"):
        change_source(rig.workspace, "own_lab", {"path": str(plugin_datasets)})
    change_source(rig.workspace, canonical_name("Own-Lab"), {"path": str(raw), "houses": "1"})
    assert {name.partition("/")[0] for name in rig.fetch("own_lab")} == {"00001"}
    change_source(rig.workspace, "own_lab", {"download": True}, whole=True)
    assert "Read the lab's licence" in missing(rig.workspace, "own_lab")[0]
    change_source(rig.workspace, "own_lab", {"accept_terms": True})
    assert rig.fetch("own_lab") == {"arrived.txt": b"yes"}


def test_what_is_known_of_the_datasets_is_light_to_import():
    program = (
        "import sys; from hohonet import datasets, plugins\n"
        "assert any([datasets.find_info(name) for name in plugins.names(datasets.__name__)])\n"
        "assert not {'torch', 'pandas', 'cv2'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_general_code_names_no_dataset():
    """Comments and docstrings may give one as an example. `folder`, which has no INFO, is our own format."""
    names = [name for name in plugins.names(DATASETS) if find_info(name)]
    words = {*names, *(re.split(r"[\d_]", name)[0] for name in names), *(dataset_named(name).title for name in names)}
    named = re.compile(rf"(?<![a-z])(?:{'|'.join(map(re.escape, words))})(?![a-z])", re.IGNORECASE)
    library, pipeline = Path(hohonet.__path__[0]), Path(hohonet_pipeline.__path__[0])
    for folder in (library / "data", *(pipeline / name for name in ("sources", "reports", "resolve", "stages"))):
        for file in set(folder.rglob("*.py")) - set(folder.glob("downloaders/*")):
            tree = ast.parse(file.read_bytes())
            for node in ast.walk(tree):
                if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                    node.value.value = ""
            assert not named.findall(ast.unparse(tree)), file


def test_stanford_has_every_class_fold_and_kind_of_gap(prepared):
    _, cache = prepared("stanford2d3d")
    subsets = {name for names in cache.index["subsets"] for name in names}
    assert subsets == {"layout/val"} | {
        f"{f}/{s}" for f in ("fold1", "fold2", "fold3", "layout") for s in ("train", "test")
    }
    image, depth, semantic = (
        np.stack([getattr(r, name) for r in records(cache)]) for name in ("image", "depth", "semantic")
    )
    for label, name in enumerate(CLASSES):
        assert ((semantic == label).sum(axis=(1, 2)) > 10).sum() >= 5, name
    np.testing.assert_array_equal(depth == 0, semantic == UNLABELLED)
    assert 0.001 < (depth == 0).mean() < 0.05
    assert not image[:, [0, -1]].any()


def test_stanford_poses_put_floor_pixels_on_the_floor_and_walls_on_the_axes(prepared):
    raw, cache = prepared("stanford2d3d")
    for record in records(cache):
        pose = json.loads(next(raw.rglob(f"camera_{record.id[-32:]}*_pose.json")).read_bytes())
        to_camera = np.array(pose["camera_rt_matrix"])
        right_down_forward = (pixel_rays(64) * record.depth[..., None])[..., [0, 2, 1]] * (1, -1, 1)
        points = (right_down_forward - to_camera[:, 3]) @ to_camera[:, :3]
        assert abs(points[record.semantic == CLASSES.index("floor"), 2]).max() < 0.011
        wall = record.semantic == CLASSES.index("wall")
        steps = np.diff(points, axis=1)[wall[:, 1:] & wall[:, :-1], :2]
        assert np.mean(abs(steps).min(axis=1) < 0.003) > 0.5


def test_zind_layouts_and_poses_are_those_of_the_rendered_home(prepared):
    home = first_home("zind")
    tripods = place_tripods(home, SIZES["zind"].panoramas, one_outside=False)
    found = {r.id.rpartition("_")[2]: r for r in records(prepared("zind")[1]) if r.house == "0000"}
    for number, tripod in enumerate(tripods, start=1):
        record = found[str(number)]
        assert vars(record.pose) == pytest.approx(vars(tripod.pose))
        photo = photograph(home.scene, tripod.position, tripod.axes, panorama_lens(64), home.chance)
        wall = photo.semantic[0] == CLASSES.index("wall")
        assert np.median(abs(photo.depth[0] - record.layout.depth(64))[wall]) < 1e-3
        assert np.corrcoef(photo.image.ravel(), record.image.ravel())[0, 1] > 0.9


def test_zind_pairs_fill_every_stratum(prepared):
    pairs = prepared("zind")[1].table("pairs")
    for split in ("train", "test"):
        for score in ("covisibility", "overlap"):
            assert set(np.digitize(pairs.loc[pairs["split"] == split, score], [0.5, 0.9])) == {0, 1, 2}


def test_zind_annotations_agree_with_each_other(prepared):
    raw, cache = prepared("zind")
    outside = 0
    for file in raw.glob("*/zind_data.json"):
        for room in json.loads(file.read_bytes())["merger"]["floor_01"].values():
            for panorama in (panorama for part in room.values() for panorama in part.values()):
                assert (
                    hashlib.md5((file.parent / panorama["image_path"]).read_bytes()).hexdigest() == panorama["checksum"]
                )
                complete = shapely.Polygon(
                    panorama["layout_complete"]["vertices"], panorama["layout_complete"]["internal"]
                )
                assert complete.contains(shapely.Point(0, 0)) == panorama["is_inside"] == ("layout_visible" in panorama)
                outside += not panorama["is_inside"]
                for kind in {"layout_raw", "layout_complete", "layout_visible"} & panorama.keys():
                    ring = shapely.Polygon(panorama[kind]["vertices"])
                    assert ring.exterior.is_ccw == (kind == "layout_raw")
                    assert shapely.Polygon(complete.exterior).buffer(1e-3).contains(ring)
                    ends = np.reshape(panorama[kind]["doors"] + panorama[kind]["windows"], (-1, 3, 2))[:, :2]
                    assert shapely.dwithin(complete.boundary, shapely.points(ends), 1e-3).all()
    assert outside == len(cache.table("rejects")) > 0


def test_matterport_views_stitch_into_the_depth_and_colour_of_the_rendered_home(prepared):
    raw, cache = prepared("matterport3d")
    home, house = first_home("matterport3d"), (raw / "scenes_train.txt").read_text().strip()
    scans = [line.split() for line in next((raw / house).rglob("*.conf")).read_text().splitlines() if "png" in line]
    found = [record for record in records(cache) if record.house == house]
    assert len(found) == 2
    for record in found:
        poses = np.array([scan[3:] for scan in scans if scan[1][:32] in record.id], float).reshape(3, 6, 4, 4)
        # The last level view looks to the skybox's left.
        right, up, back = poses[1, 5, :3, :3].T
        centre = poses[..., :3, 3].mean(axis=(0, 1))
        photo = photograph(home.scene, centre, np.stack([back, right, up]), panorama_lens(128), home.chance)
        both = (record.depth > 0) & (photo.depth[0] > 0)
        assert 0.6 < both.mean() < 0.75
        assert np.percentile(abs(record.depth[both] / photo.depth[0][both] - 1), 80) < 0.01
        assert np.corrcoef(photo.image[0][both].ravel(), record.image[both].ravel())[0, 1] > 0.95


def test_matterport_layout_labels_are_whole_manhattan_rooms(prepared):
    raw, cache = prepared("matterport_layout")
    layouts = [record.layout for record in records(cache)]
    for layout in layouts:
        assert abs(layout.floor - np.roll(layout.floor, 1, axis=0)).min(axis=1).max() < 1e-4
    assert {min(len(layout.floor), 10) for layout in layouts} >= {4, 6, 10}
    assert any(layout.visible().polygon.area < 0.9 * layout.polygon.area for layout in layouts)
    assert (raw / "data_list" / "mp3d_test.txt").read_bytes().count(b"\r\n") == 5


def test_bytes_depend_on_the_seed_and_not_on_the_workers(tmp_path):
    generate("stanford2d3d", tmp_path / "one", TINY, workers=1)
    generate("stanford2d3d", tmp_path / "two", TINY, workers=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    generate("stanford2d3d", tmp_path / "two", TINY.model_copy(update={"seed": 1}), workers=1)
    assert not any(path.suffix == ".png" for path in contents(tmp_path / "one").keys() & contents(tmp_path / "two"))


def test_datasets_get_different_homes():
    assert len({first_home(dataset, TINY).rooms[0].outline for dataset in SIZES}) == len(SIZES)


def test_only_generated_files_are_replaced(tmp_path):
    generate("zind", tmp_path / "homes", TINY, workers=1)
    (tmp_path / "homes" / "0000" / "mine.txt").write_text("keep")
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / "homes", tmp_path / "homes" / "0000" / "mine.txt"):
        with pytest.raises(HohonetError, match="choose"):
            generate("zind", out, TINY, workers=1)
    assert contents(tmp_path) == before


def test_a_mistyped_dataset_is_named():
    assert writer_module("ZInD") == "hohonet.datasets.zind.writer"
    with pytest.raises(HohonetError, match="did you mean 'matterport3d'"):
        writer_module("materport3d")
