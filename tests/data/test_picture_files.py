import json
import os
import subprocess
from pathlib import Path

import pytest

from hohonet.data.picture_files import list_pictures, name_outputs
from hohonet.errors import HohonetError

NAMES_FILE = ".hohonet-predict"
ENDINGS = (".depth.png", ".semantic.preview.jpg")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(ascii(name))
    return [folder / name for name in names]


def run(pictures, out, other_inputs=(), endings=ENDINGS):
    names = name_outputs("predict", pictures, out, ENDINGS, other_inputs, endings)
    stems = [stem for _, stem in names]
    with names.saving():
        for stem in stems:
            touch(out, *(stem.name + ending for ending in endings))
            names.record(stem, endings)
    return [stem.name for stem in stems]


def test_a_folder_gives_each_picture_once_and_no_earlier_output(tmp_path):
    pictures = touch(tmp_path, "a.JPG", "b.tiff")
    touch(tmp_path, "._a.JPG", "a.depth.png", "B.Depth.PNG", "notes.txt", "inner.jpg/c.txt")
    assert list_pictures([tmp_path, tmp_path / "inner.jpg/../a.JPG"], ENDINGS) == pictures
    with pytest.raises(HohonetError, match="holds no picture"):
        list_pictures([tmp_path / "inner.jpg"], ENDINGS)


def test_pictures_of_one_stem_get_their_own_names_and_keep_them_from_run_to_run(tmp_path):
    a, b, c, d = touch(tmp_path, "a/room.jpg", "b/ROOM.png", "b/room-2.png", "c/room.jpg")
    out = tmp_path / "out"
    assert run([a, b, c], out) == ["room", "ROOM-2", "room-2-2"]
    assert run([d], out) == ["room-3"]
    assert run([d, b, a], out) == ["room-3", "ROOM-2", "room"]
    (out / NAMES_FILE).write_text("damaged")
    assert run([a], out) == ["room-4"]


def test_a_picture_that_gave_nothing_does_not_hold_its_name(tmp_path):
    name_outputs("predict", [tmp_path / "mistyped/room.jpg"], tmp_path / "out", ENDINGS)
    assert run(touch(tmp_path, "room.jpg"), tmp_path / "out") == ["room"]


def test_nothing_is_replaced_in_a_folder_of_inputs(tmp_path):
    pictures = touch(tmp_path, "room.jpg")
    assert [run(pictures, tmp_path), run(pictures, tmp_path)] == [["room"], ["room-2"]]
    assert run(pictures, tmp_path / "out") == ["room"]
    assert run(pictures, tmp_path / "out", other_inputs=[tmp_path / "out/room.depth.png"]) == ["room-2"]


def test_any_name_gives_one_that_can_be_written(tmp_path):
    names = ["寝" * 83 + ".jpg", "寝" * 82 + ".jpg", "v1.2 [x].jpg", "a\nb.jpg", os.fsdecode(b"K\xfcche.jpg")]
    expected = ["寝" * 74, "寝" * 74 + "-2", "v1.2 [x]", "a_b", "K_che"]
    pictures = [tmp_path / name for name in names]
    assert run(pictures, tmp_path / "out") == run(pictures, tmp_path / "out") == expected


def test_names_of_the_first_format_are_kept(tmp_path):
    stored = (Path(__file__).parents[1] / "stored/predictions/hohonet-predict").read_bytes()
    (tmp_path / NAMES_FILE).write_bytes(stored)
    assert run([Path("/photos/room.png")], tmp_path) == ["room-2"]


def test_all_else_in_a_folder_is_named(tmp_path):
    touch(tmp_path, "a.jpg", "b.DNG", "c.exr", "inner/d.jpg", "a.depth.png", *(f"{n}.txt" for n in range(10, 35)))
    told = []
    assert list_pictures([tmp_path], ENDINGS, told.append) == [tmp_path / "a.jpg"]
    assert [line.rpartition(": ")[2][-17:] for line in told] == ["29.txt and 5 more", "b.DNG", "c.exr", "inner"]


def test_a_picture_keeps_its_name_when_its_folder_is_renamed(tmp_path):
    out = tmp_path / "out"
    assert run(touch(tmp_path, "photos/a/room.jpg", "photos/b/room.jpg"), out) == ["room", "room-2"]
    moved = (tmp_path / "photos").rename(tmp_path / "rooms")
    assert run([moved / "b/room.jpg", moved / "a/room.jpg"], out) == ["room-2", "room"]


def test_a_file_that_was_corrected_or_added_by_hand_is_never_replaced(tmp_path):
    pictures, out = touch(tmp_path, "a.jpg", "b.jpg", "c.jpg"), tmp_path / "out"
    run(pictures, out, endings=ENDINGS[1:])
    theirs = [out / "a.semantic.preview.jpg", out / "b.depth.png"]
    for file in theirs:
        file.write_text("theirs")
    assert run(pictures, out) == run(pictures, out) == ["a-2", "b-2", "c"]
    assert [file.read_text() for file in theirs] == ["theirs"] * 2


def test_outputs_with_no_digests_are_replaced_only_if_they_were_written_in_one_go(tmp_path):
    pictures, out = touch(tmp_path, "a.jpg", "b.jpg", "c.jpg"), tmp_path / "out"
    run(pictures, out)
    content = json.loads((out / NAMES_FILE).read_text())
    (out / NAMES_FILE).write_text(json.dumps({key: content[key] for key in ("format_version", "pictures")}))
    for name, later in (("a.depth.png", 5), ("b.semantic.preview.jpg", 600)):
        os.utime(out / name, (0, (out / name).stat().st_mtime + later))
    assert run(pictures, out) == ["a-2", "b-2", "c"]


def test_outputs_are_not_offered_to_git_and_the_users_files_still_are(tmp_path):
    run(touch(tmp_path, "room [1].jpg", "other.depth.png")[:1], tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    offered = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=tmp_path, text=True)
    assert offered.splitlines() == ["other.depth.png", "room [1].jpg"]
