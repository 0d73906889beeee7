import subprocess

import pytest

from folder_rig import ROOM, pictures
from hohonet.data.label_files import write_corners
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet_pipeline.cli.own_data import prepare
from hohonet_pipeline.stages.own_data import opened


@pytest.fixture
def rooms(tmp_path):
    write_corners(tmp_path / "rooms/a.layout.txt", ROOM)
    return pictures(tmp_path / "rooms", "a.png", "b.png", "c.png")


def run(rooms, folder):
    prepare("folder", [rooms], folder / "cache", [8], report=folder / "report", check=False, workers=1)


def test_the_summary_counts_labels_and_names_what_was_not_read(rooms, tmp_path, capsys):
    write_text(rooms / "b.depth.pfm", "Pf")
    run(rooms, tmp_path)
    said = capsys.readouterr().out
    assert "Labels: 0 with depth, 0 with a label map, 1 with a layout" in said
    assert "Not read: b.depth.pfm" in said
    assert "one was drawn" in said
    assert "b.depth.pfm" in (tmp_path / "report/README.md").read_text()


@pytest.mark.parametrize("name", ["report/README.md", "report/depth.jpg", "cache/mine.parquet", "cache/shards/a.npy"])
def test_a_users_file_is_found_before_the_work_and_kept(rooms, tmp_path, name):
    run(rooms, tmp_path)
    run(rooms, tmp_path)
    write_text(tmp_path / name, "# Data: mine")
    write_text(rooms / "a.png", "the work would stop at this")
    with pytest.raises(HohonetError, match=f"{name.partition('/')[2]}.*choose another folder"):
        run(rooms, tmp_path)
    assert (tmp_path / name).read_text() == "# Data: mine"


def test_git_is_offered_nothing_whether_it_finishes_or_not(rooms, tmp_path):
    subprocess.run(["git", "init", "-q", repository := tmp_path / "repository"], check=True)
    write_text(repository / "report/mine.md", "mine")
    run(rooms, repository)
    write_text(rooms / "b.png", "damaged")
    with pytest.raises(HohonetError, match="damaged"):
        run(rooms, repository)
    assert list(repository.glob(".cache.unfinished/shards/*.npz"))
    offered = subprocess.check_output(["git", "add", "-A", "--dry-run"], cwd=repository, text=True)
    assert offered == "add 'report/mine.md'\n"


def test_the_advised_command_quotes_its_path(tmp_path):
    (folder := tmp_path / "my rooms").mkdir()
    with pytest.raises(HohonetError, match=f"--source '{folder}' --out"), opened(folder, 8):
        pass
