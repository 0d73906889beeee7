from collections import Counter

import numpy as np
import pytest

from folder_rig import ROOM, pictures, splits
from hohonet.data.images import write_image
from hohonet.data.label_files import write_corners
from hohonet.data.record import UNLABELLED
from hohonet.errors import HohonetError
from sources import SAVED_AS, load, scan


@pytest.mark.parametrize(
    "names",
    [
        ("img/a.v2.jpg", "depth/a.v2.png", "semantic/a.v2.png", "label_cor/a.v2.txt"),
        ("a.v2.jpg", "a.v2.depth.png", "a.v2.semantic.png", "a.v2.layout.txt"),
        ("Images/a.v2.JPG", "Depth/A.v2.png", "Labels/a.v2.png", "layout/a.v2.TXT"),
    ],
)
def test_labels_find_their_picture(tmp_path, names):
    pictures(tmp_path, names[0])
    write_image(tmp_path / names[1], np.tile(np.uint16([1024, 0, 65535, 512]), (8, 4)))
    write_image(tmp_path / names[2], np.tile(np.uint8([0, 1, 13, 255]), (8, 4)))
    write_corners(tmp_path / names[3], ROOM)
    [record] = load("folder", tmp_path, height=8, depth_scale=512, first_class=1, camera_height=0.8)
    assert record.depth[0, :4].tolist() == [2, 0, 0, 1]
    assert record.semantic[0, :4].tolist() == [UNLABELLED, 0, 12, UNLABELLED]
    assert record.layout.floor == pytest.approx(ROOM.floor / 2, abs=1e-3)
    assert not record.layout.scale_assumed


def test_float_depth_is_metres_and_labels_are_optional(tmp_path):
    pictures(tmp_path, "a.png", "b.png")
    np.save(tmp_path / "a.depth.npy", np.tile([1.5, np.nan, np.inf, -1], (8, 4)))
    first, second = load("folder", tmp_path, height=8)
    assert first.depth[0, :4].tolist() == [1.5, 0, 0, 0]
    assert second.depth is None


def test_horizonnets_folders_give_the_splits(tmp_path):
    pictures(tmp_path, "train/img/a.png", "valid/img/a.png", "test/img/b.png")
    assert splits(tmp_path) == {"train/a": "train", "valid/a": "val", "test/b": "test"}


@pytest.mark.parametrize("way", SAVED_AS)
def test_lists_give_the_splits(tmp_path, way):
    pictures(tmp_path, "img/a.png", "img/b.png", "img/c.png", "img/my room.png", "img/unlisted.png")
    (tmp_path / "train.txt").write_bytes(SAVED_AS[way]("a\nC:\\data\\img\\b.png\n").encode())
    (tmp_path / "Test.txt").write_bytes(SAVED_AS[way]("img/c.png depth/c.png\n").encode())
    (tmp_path / "valid.txt").write_text("my room.png")
    assert splits(tmp_path) == {"a": "train", "b": "train", "c": "test", "my room": "val", "unlisted": "unassigned"}


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"train": "b\nbb\n"}, "line 2: 'bb' is not the name of a picture"),
        ({"train": "b", "test": "b.png"}, "b is in both"),
        ({"train": "a"}, "may be x/a or y/a"),
        ({"val": "b", "x/valid": "x/a"}, "both list the val split"),
        ({"train": ""}, "train.txt is empty"),
    ],
)
def test_a_wrong_list_is_refused(tmp_path, lists, message):
    pictures(tmp_path, "x/a.png", "y/a.png", "b.png")
    for split, text in lists.items():
        (tmp_path / f"{split}.txt").write_text(text)
    with pytest.raises(HohonetError, match=message):
        scan("folder", tmp_path)


def test_a_seed_splits_pictures_or_whole_folders(tmp_path):
    pictures(tmp_path, *(f"house{house}/{name}.png" for house in range(10) for name in "ab"))
    by_picture = splits(tmp_path, house="picture")
    assert Counter(by_picture.values()) == {"train": 16, "val": 2, "test": 2}
    assert any(by_picture[f"house{house}/a"] != by_picture[f"house{house}/b"] for house in range(10))
    assert splits(tmp_path) == splits(tmp_path) != splits(tmp_path, seed=1)
    by_house = splits(tmp_path, house="folder", test_share=0.3)
    assert Counter(by_house.values()) == {"train": 12, "val": 2, "test": 6}
    assert all(by_house[f"house{house}/a"] == by_house[f"house{house}/b"] for house in range(10))


def test_strays_and_twins_are_rejected(tmp_path):
    _, rejects = scan("folder", pictures(tmp_path, "img/a.png", "img/a.jpg", "depth/b.png"))
    assert [reject.cause for reject in rejects] == [
        "img/a.jpg and img/a.png have the same name; keep one",
        "depth/b.png has no picture of the same name",
    ]


@pytest.mark.parametrize(
    ("kind", "pixel", "message"),
    [("depth", 7, "16 bits"), ("semantic", 40, "class 40"), ("semantic", [[[9, 0, 0]]], "holds colours")],
)
def test_a_label_of_the_wrong_kind_is_named(tmp_path, kind, pixel, message):
    pixel = np.atleast_2d(np.uint8(pixel))
    write_image(tmp_path / kind / "a.png", pixel.repeat(8, axis=0).repeat(16, axis=1))
    with pytest.raises(HohonetError, match=f"{kind}/a.png.*{message}"):
        load("folder", pictures(tmp_path, "img/a.png"))
