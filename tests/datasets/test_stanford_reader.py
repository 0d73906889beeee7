import json
import shutil
import tarfile
from collections import Counter

import numpy as np
import pytest

from hohonet.data.images import write_image
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.errors import HohonetError
from sources import SAVED_AS, load, scan, synthetic

STEM = f"camera_{'0a' * 16}_conferenceRoom_1_frame_equirectangular_domain_"


def one_panorama(folder, instances):
    numbers = np.tile(instances, (2, 1))
    pano = folder / "area_5b/pano"
    write_image(pano / f"rgb/{STEM}rgb.png", np.zeros((2, 4, 3), np.uint8))
    write_image(pano / f"depth/{STEM}depth.png", np.tile(np.uint16([512, 65535, 356, 3156]), (2, 1)))
    write_image(pano / f"semantic/{STEM}semantic.png", (numbers[..., None] >> [16, 8, 0] & 255).astype(np.uint8))
    return folder


def test_units_classes_and_folds(tmp_path):
    table = ["<UNK>_0_<UNK>_0_0", *["wall_1_office_1_1"] * 257, "chair_1_office_1_1"]
    (tmp_path / "semantic_labels.json").write_text(json.dumps(table), encoding="utf-8-sig")
    [record] = load("stanford2d3d", one_panorama(tmp_path, [0, 1, 258, 0x0D0D0D]), height=2)
    assert record.depth[0].tolist() == [1, 0, 356 / 512, 3156 / 512]
    assert record.semantic[0].tolist() == [UNLABELLED, CLASSES.index("wall"), CLASSES.index("chair"), UNLABELLED]
    assert (record.house, record.room, record.split) == ("area_5b", "conferenceRoom_1", "test")
    assert record.subsets == ("fold1/test", "fold2/train", "fold3/train")


def test_the_label_table_is_asked_for(tmp_path):
    with pytest.raises(HohonetError, match=r"semantic_labels\.json is not in"):
        scan("stanford2d3d", one_panorama(tmp_path / "source", [0] * 4))


def test_tars_are_read_in_place(tmp_path):
    source = synthetic("stanford2d3d")
    shutil.copy(source / "semantic_labels.json", tmp_path)
    with tarfile.open(tmp_path / "area_2_no_xyz.tar", "w") as tar:
        tar.add(source / "area_2", "area_2")
    packed, loose = load("stanford2d3d", tmp_path), load("stanford2d3d", source / "area_2")
    assert len(packed) == 2
    for first, second in zip(packed, loose, strict=True):
        assert first.id == second.id
        assert all(
            np.array_equal(getattr(first, name), getattr(second, name)) for name in ("image", "depth", "semantic")
        )


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_layout_lists_however_they_were_saved(tmp_path, way):
    write_image(tmp_path / f"area_3/pano/rgb/{STEM}rgb.png", np.zeros((2, 4, 3), np.uint8))
    (tmp_path / "pano_id_area_3.txt").write_bytes(SAVED_AS[way](f"{STEM}.png\n").encode())
    assert "layout/val" in load("stanford2d3d", tmp_path)[0].subsets


def test_the_real_label_table(tmp_path, reference):
    lists = reference / "data/stanford2d3d"
    names = [name.split("_")[0] for name in json.loads((lists / "semantic_labels.json").read_text())]
    # Without its red, a missing pixel would be instance 3341.
    instances = [names.index("floor"), len(names) - 1, 3341, 0x0D0D0D]
    [record] = load("stanford2d3d", one_panorama(tmp_path, instances), lists, height=2)
    assert record.semantic[0].tolist() == [*map(CLASSES.index, ("floor", names[-1], "clutter")), UNLABELLED]


def test_the_real_layout_subset(tmp_path, reference):
    lists = reference / "data/stanford2d3d"
    write_image(picture := tmp_path / "picture.png", np.zeros((2, 4, 3), np.uint8))
    for area in "123456":
        (folder := tmp_path / f"area_{area.replace('5', '5a')}/pano/rgb").mkdir(parents=True)
        for name in (lists / f"pano_id_area_{area}.txt").read_text().split():
            (folder / name.replace("_.png", "_rgb.png")).hardlink_to(picture)
    counts = Counter(subset for record in load("stanford2d3d", tmp_path, lists, height=2) for subset in record.subsets)
    assert [counts[f"layout/{split}"] for split in ("train", "val", "test")] == [404, 33, 113]


def test_the_copies_that_hohonets_instructions_make_are_read(tmp_path):
    depth, classes = tmp_path / "stanford2D3D/area_5b", tmp_path / "s2d3d_sem/area_5b"
    for folder in (depth / "rgb", classes / "rgb", classes / "semantic_visualize"):
        write_image(folder / f"{STEM}rgb.png", np.zeros((2, 4, 3), np.uint8))
    write_image(depth / f"depth/{STEM}depth.png", np.tile(np.uint16([512, 65535, 256, 1024]), (2, 1)))
    write_image(classes / f"semantic/{STEM}rgb.png", np.tile(np.uint8([0, 1, 9, 13]), (2, 1)))
    [both], [alone] = load("stanford2d3d", tmp_path, height=2), load("stanford2d3d", classes.parent, height=2)
    assert both.depth[0].tolist() == [1, 0, 0.5, 2]
    meant = [UNLABELLED, *map(CLASSES.index, ("beam", "floor", "window"))]
    assert both.semantic[0].tolist() == alone.semantic[0].tolist() == meant
