import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folder_rig import pictures, prepared, splits, unread
from hohonet.data.checks import require_sound
from hohonet.data.lists import plain_split
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet_pipeline.reports.data_report import write_data_report
from hohonet_pipeline.stages.own_data import opened
from sources import SAVED_AS, load

ABC = {"a": "train", "b": "val", "c": "test"}
FLAT = [f"{number}.png" for number in range(12)]


def by_stem(found):
    return {name.rpartition("/")[2]: split for name, split in found.items()}


@given(
    st.sampled_from([("training", "train"), ("valid", "val"), ("validation", "val"), ("testing", "test")]),
    st.sampled_from(["set", "list", "files", "data", "images", "split"]),
    st.sampled_from(["{}_{}", "{}-{}", "{} {}", "{}.{}", "{}{}", "{1}_{0}"]),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_a_name_means_its_split_in_any_case_and_with_any_separator(meaning, filler, form, case):
    word, split = meaning
    assert plain_split(form.format(case(word), case(filler))) == split


@pytest.mark.parametrize(
    "folders",
    [
        ("training", "Validation", "testing"),
        ("TrainSet", "val-data", "TEST_SET"),
        ("train2017", "val2017", "test2017"),
        ("train_no_occ/img", "valid_no_occ/img", "test_no_occ/img"),
        ("train_images", "eval_images", "test_images"),
        ("images/training", "images/valid", "images/testing"),
        ("test_data/train", "test_data/val", "test_data/test"),
    ],
)
def test_folders_named_for_a_split_are_that_split(tmp_path, folders):
    pictures(tmp_path, *(f"{folder}/{name}.png" for folder, name in zip(folders, ABC, strict=True)))
    assert by_stem(splits(tmp_path)) == ABC


def test_houses_whose_names_hold_such_a_word_are_no_split(tmp_path):
    cache = prepared(pictures(tmp_path / "rooms", "training room/a.png", "Val Gardena/a.png", "contest/a.png"))
    assert cache.description["drawn_split"]


@pytest.mark.parametrize(
    "lists",
    [
        {"train_list.txt": "a", "Val-Files.TXT": "b.png", "test_files.txt": "./img/c.png"},
        {"splits/training.csv": "file,area\na.png,3", "splits/validation.lst": "b", "splits/testing": "c"},
        {"splits/train/list.txt": "a", "splits/val/list.txt": "b", "splits/test/list.txt": "c"},
        {"mp3d_train.txt": "a", "mp3d_val.txt": "b", "mp3d_test.txt": "c", "train_log.txt": "loss 0.3"},
        {"trainval.txt": "a\nb", "val.txt": "b", "img/test.txt": "c"},
        {"train.json": '["a.png"]', "val.json": '["b"]', "test.csv": ",file\n0,c.png"},
        {"splits.json": '{"train": ["a"], "valid": ["b"], "test": ["c"], "seed": 3}'},
        {"train_test_split.csv": "Image;Split\na.png;Training\nb.png;val\nc.png;test"},
    ],
    ids=lambda lists: next(iter(lists)),
)
def test_lists_named_for_a_split_are_that_split(tmp_path, lists):
    rooms = pictures(tmp_path / "rooms", "img/a.png", "img/b.png", "img/c.png")
    for name, text in lists.items():
        write_text(rooms / name, text)
    cache = prepared(rooms)
    assert dict(zip(cache.index["id"], cache.index["split"], strict=True)) == ABC
    assert "drawn_split" not in cache.description
    assert set(unread(cache)) == lists.keys() & {"train_log.txt"}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_of_splits_however_it_was_saved(tmp_path, way):
    (tmp_path / "split.csv").write_bytes(SAVED_AS[way]("a train\nb val\nc test\n").encode())
    assert splits(pictures(tmp_path, "a.png", "b.png", "c.png")) == ABC


def test_a_list_may_name_houses_and_folders_give_the_splits_that_have_no_list(tmp_path):
    write_text(tmp_path / "val.txt", "flat 2\n")
    assert by_stem(splits(pictures(tmp_path, "train/flat 1/a.png", "train/flat 2/b.png", "test/c.png"))) == ABC


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.xlsx", b"PK", "test.xlsx seems to list a split"),
        ("test.csv", b"file,area", "test.csv seems to list a split"),
        ("test_list.csv", "a.png\n".encode("utf-16"), "save it as UTF-8"),
        ("splits.csv", b"a,train\nb,tset", "line 2"),
        ("splits.csv", b"a,train\na,test", "a is in both train and test"),
        ("splits.json", b"[" * 5000, "nested too deeply"),
    ],
    ids=["workbook", "no names", "utf-16", "mistyped", "twice", "nested"],
)
def test_no_split_is_drawn_over_a_list_that_cannot_be_read(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HohonetError, match=message):
        splits(pictures(tmp_path, "a.png", "b.png"))


def test_a_root_named_for_a_split_is_that_split(tmp_path):
    pictures(tmp_path, *(f"test/img/{name}" for name in FLAT[:8]), "Training/a.png", "my_train/a.png", "my_val/b.png")
    with opened(tmp_path / "test", 8) as cache:
        assert len(cache.select(["test"])) == 8
    assert set(splits(tmp_path / "test/img").values()) == {"test"}
    assert splits(tmp_path / "my_train", tmp_path / "my_val") == {"a": "train", "b": "val"}
    shutil.make_archive(tmp_path / "packed/test", "zip", tmp_path / "test")
    shutil.make_archive(tmp_path / "packed/train", "zip", tmp_path / "Training")
    assert Counter(splits(tmp_path / "packed").values()) == {"test": 8, "train": 1}


def test_the_same_picture_in_two_splits_fails_the_checks_by_name(tmp_path):
    rooms = pictures(tmp_path / "rooms", "train/a.png", "train/b.png", "test/c.png")
    shutil.copy(rooms / "train/a.png", rooms / "train/again.png")
    prepared(rooms, check=require_sound)
    shutil.copy(rooms / "train/b.png", rooms / "test/other.png")
    with pytest.raises(HohonetError, match=r"Pictures in two splits: 1 .*test/other \(test\) = train/b \(train\)"):
        prepared(rooms, check=require_sound)


@pytest.mark.parametrize("form", ["{0}/{1}.png", "all/{0}/floor {1}/x.png", "{0}/img/{1}.png", "img/{0}/{1}.png"])
def test_a_drawn_split_keeps_each_folders_house_whole(tmp_path, form):
    pictures(tmp_path, *(form.format(f"house{house}", view) for house in range(6) for view in range(4)))
    found = Counter((record.house, record.split) for record in load("folder", tmp_path, height=8))
    assert sorted(house for house, _ in found) == [f"house{house}" for house in range(6)]
    assert Counter(split for _, split in found) == {"train": 4, "val": 1, "test": 1}


def test_a_flat_folder_is_drawn_as_it_always_was_and_the_same_one_folder_deeper(tmp_path):
    flat = prepared(pictures(tmp_path / "flat", *FLAT))
    assert flat.description["parts"]["index"] == "37a42edad0f27c86"  # as the first release prepared it
    pictures(tmp_path / "deep", *(f"export/rooms/{name}" for name in FLAT))
    for house in ("auto", "picture"):
        assert by_stem(splits(tmp_path / "deep", house=house)) == splits(tmp_path / "flat")


def test_a_drawn_split_says_so(tmp_path, capsys):
    cache = prepared(pictures(tmp_path / "rooms", *FLAT))
    assert cache.description["drawn_split"] is True
    write_data_report(cache, tmp_path / "report")
    assert "one was drawn with seed 0" in (tmp_path / "report/README.md").read_text()
    for data in (tmp_path / "rooms", cache.folder):
        with opened(data, 8):
            assert "one was drawn with seed 0" in capsys.readouterr().err


def test_what_lists_leave_out_or_move_is_remarked_on_and_results_are_no_list(tmp_path):
    rooms = pictures(tmp_path / "rooms", "train/a.png", "train/b.png", "test/c.png", "test/d.png", "e.png")
    write_text(rooms / "val.txt", "b")
    write_text(rooms / "test_errors.csv", "c,0.3")
    cache = prepared(rooms)
    assert list(cache.index["split"]) == ["unassigned", "test", "test", "train", "val"]
    assert [remark.rpartition(" ")[2] for remark in cache.description["remarks"]] == ["e.", "train/b."]


def test_a_named_split_that_divides_a_folder_stands_with_a_remark(tmp_path):
    rooms = pictures(tmp_path / "rooms", "train/x/a.png", "train/y/a.png", "test/x/b.png")
    assert "such as x" in prepared(rooms, check=require_sound).description["remarks"][0]
    with pytest.raises(HohonetError, match="Houses in two splits: 1"):
        prepared(rooms, check=require_sound, house="folder")
