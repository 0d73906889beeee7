import json
import os
import shutil
import time

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.files import write_bytes
from hohonet_pipeline.cli.pipeline import source
from hohonet_pipeline.sources import manifest
from hohonet_pipeline.sources.fetch import missing
from hohonet_pipeline.sources.location import open_source
from hohonet_pipeline.sources.settings import change_source, read_sources
from hohonet_pipeline.sources.state import fingerprint, is_here, subset_description
from loopback import zipped
from workspace import PROJECT

PLAIN = "zind: ../my data/zind\nstanford2d3d:\n  download: true\n  accept_terms: true\n  areas: [3, 5a, 5b]\n"


def workspace_with(folder, text, encoding="utf-8"):
    write_bytes(folder / "local/sources.yaml", text.encode(encoding))
    return folder


def make(folder, *names):
    for name in names:
        write_bytes(folder / name, name.encode())
    return folder


def names_in(workspace, dataset):
    return [file.name for file in open_source(workspace, dataset).files]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN.replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN, "utf-16"),
        (PLAIN.replace("/", "\\"), "utf-8"),
        (PLAIN.replace("../my data/zind", "'..\\my data\\zind'  # mine\n\nmatterport3d:"), "utf-8"),
        (PLAIN.replace("zind:", "ZInD:").replace("stanford2d3d", "Stanford-2D-3D").replace("true", "Yes"), "utf-8"),
        (PLAIN.replace("[3, 5a, 5b]", "Area_5; 3").replace("accept_terms", "Accept-Terms"), "utf-8"),
    ],
)
def test_settings_as_people_save_them(tmp_path, text, encoding):
    plain, saved = workspace_with(tmp_path / "a", PLAIN), workspace_with(tmp_path / "b", text, encoding)
    assert read_sources(saved) == read_sources(plain)
    assert fingerprint(saved, "zind") == fingerprint(plain, "zind")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zlnd: data", "did you mean 'zind'"),
        ("zind:data", "with a space after the colon"),
        ('zind: "C:\\data"', "line 1: .* backslashes"),
        ('zind: "C:\\new"', "use single quotes"),
        ("zind:\n\tpath: data", "line 2"),
        ("zind: a\nZInD: b", "twice"),
        ("zind: a\nzind: b", "line 2: found duplicate key"),
        ("zind: https://example.org/zind", "addresses go in .env"),
        ("zind: {path: a, download: true}", "either `path`"),
        ("zind: {path: a, share: 10}", "less than or equal to 1"),
        ("zind: {path: a, house: 3}", "did you mean 'houses'"),
        ("zind: {path: a, areas: 3}", "no option `areas`"),
        ("stanford2d3d: {path: a, areas: 7}", "no area '7'"),
        ("my_homes: {download: true}", "can only have a path"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(HohonetError, match=message):
        read_sources(workspace_with(tmp_path, text))


@given(st.lists(st.from_regex(r"[0-9]{4}|[0-9]e[0-9]|0x[0-9]|no|null_|[A-Za-z0-9]{11}", fullmatch=True), min_size=1))
def test_any_house_name_survives_the_file_and_a_later_edit(tmp_path_factory, houses):
    workspace = tmp_path_factory.mktemp("workspace")
    change_source(workspace, "zind", {"download": True, "houses": houses})
    change_source(workspace, "matterport3d", {"download": True})
    assert set(read_sources(workspace)["zind"].houses) == set(houses)


def test_a_fingerprint_follows_only_what_bears_on_its_dataset(tmp_path):
    def prints(text):
        return [fingerprint(workspace_with(tmp_path, text), name) for name in ("zind", "matterport_layout")]

    assert fingerprint(tmp_path, "zind") is None
    make(tmp_path, "a/1.jpg", "b/2.jpg", "c/3.jpg", "d/4.jpg")
    zind, layout = prints("zind: a\nmatterport_layout: b\nmatterport3d: c")
    assert prints("zind: {path: a}\nmatterport_layout: b\nmatterport3d: {path: c, houses: x}") == [zind, layout]
    moved = prints("zind: a\nmatterport_layout: b\nmatterport3d: d")
    assert (moved[0] == zind, moved[1] == layout) == (True, False)
    assert prints("zind: {path: a, share: 0.5}")[0] != zind
    (tmp_path / "a").rename(tmp_path / "elsewhere")
    assert prints("zind: elsewhere")[0] == zind
    make(tmp_path, "elsewhere/.DS_Store")
    assert prints("zind: elsewhere")[0] == zind
    make(tmp_path, "elsewhere/new/5.jpg")
    assert prints("zind: elsewhere")[0] != zind


def test_a_copy_on_a_disk_that_is_not_mounted_is_not_here(tmp_path):
    (make(tmp_path, "full/1.jpg", "all.zip") / "mount").mkdir()
    places = ("full", "all.zip", "mount", "gone", "~nobody_at_all/zind")
    here = [place for place in places if is_here(workspace_with(tmp_path, f"zind: {place}"), "zind")]
    assert here == ["full", "all.zip"]


def test_a_stored_manifest_still_describes_its_data(tmp_path):
    stored = manifest.read_manifest(PROJECT / "tests/stored/manifest.json")
    assert manifest.describe(Source(make(tmp_path, "a/1.jpg", "list.txt")), None) == stored


def test_subsets_of_copies_in_place(tmp_path):
    make(tmp_path / "z", "000/zind_data.json", "0010/zind_data.json", "0001/panos/pano_10.jpg", "home_0010_a.json")
    make(tmp_path / "s", "area_5a/pano/rgb/a.png", "area_5a/data/rgb/a.png", "area_1/pano/rgb/a.png")
    make(tmp_path, "s/assets/semantic_labels.json", "zind_partition.json")
    workspace_with(tmp_path, "zind: {path: z, houses: [0, 0010]}\nstanford2d3d: {path: s, areas: 5a}\nmine: s")
    assert names_in(tmp_path, "zind") == [
        *("000/zind_data.json", "0010/zind_data.json", "home_0010_a.json", "zind_partition.json")
    ]
    assert names_in(tmp_path, "stanford2d3d") == ["area_5a/pano/rgb/a.png", "assets/semantic_labels.json"]
    assert len(names_in(tmp_path, "mine")) == 4
    described = [subset_description(tmp_path, name) for name in ("zind", "stanford2d3d", "mine")]
    assert described == ["houses 0000, 0010", "area 5a", None]
    with pytest.raises(HohonetError, match="asks for 0002 of ZInD"):
        open_source(workspace_with(tmp_path, "zind: {path: z, houses: 2}"), "zind")


def test_what_is_missing_is_listed(tmp_path):
    workspace_with(make(tmp_path, "labels/label.json"), "zind: gone\nmatterport_layout: labels")
    assert "does not exist" in missing(tmp_path, "zind")[0]
    assert "hohonet source stanford2d3d PATH" in missing(tmp_path, "stanford2d3d")[0]
    assert "holds no pictures" in missing(tmp_path, "matterport_layout")[0]


def test_the_command_changes_one_dataset_and_keeps_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(
        workspace_with(make(tmp_path, "copy/0000/zind_data.json"), "# my disks\nmatterport3d: D:\\scans  # slow\n")
    )
    monkeypatch.delenv("ZIND_SERVER_TOKEN", raising=False)
    app = typer.Typer()
    app.command()(source)

    def run(line):
        return CliRunner().invoke(app, line, catch_exceptions=False).output

    with pytest.raises(HohonetError, match=r"there is no params\.yaml here"):
        run("zind copy")
    shutil.copy(PROJECT / "params.yaml", tmp_path)
    assert "--accept-terms" in run("ZInD --download --share 0.1")
    assert "To do: Set ZIND_SERVER_TOKEN" in run("zind --accept-terms")
    assert read_sources(tmp_path)["zind"].model_fields_set == {"download", "accept_terms", "share"}
    with pytest.raises(HohonetError, match="nowhere does not exist"):
        run("zind nowhere")
    with pytest.raises(HohonetError, match="copy is no copy of stanford2d3d"):
        run("stanford2d3d copy")
    with pytest.raises(HohonetError, match="name the dataset before its path"):
        run("./copy")
    assert run("zind copy --whole").endswith(
        "copy\nNext, for its tables in the demo profile: hohonet run real-layout\n"
    )
    assert run("") == "matterport3d:\n  path: D:/scans\nzind:\n  path: copy\n"
    assert (tmp_path / "local/sources.yaml").read_text().endswith("zind: copy\n")
    run("zind --clear")
    assert (tmp_path / "local/sources.yaml").read_text() == "# my disks\nmatterport3d: D:\\scans  # slow\n"


def test_a_manifest_describes_content_wherever_it_is_and_however_it_is_packed(tmp_path):
    names = ["a/1.jpg", "a/2.jpg", "b/1.jpg", "list.txt"]
    described = manifest.describe(Source(make(tmp_path / "here", *names)), tmp_path / "memo")
    assert (described["files"], described["bytes"], list(described["groups"])) == (4, 29, [".", "a", "b"])
    assert str(tmp_path) not in json.dumps(described)
    write_bytes(tmp_path / "there/all.zip", zipped({name: name for name in names}))
    assert manifest.describe(Source(tmp_path / "there"), tmp_path / "memo") == described


def test_changed_or_lost_data_is_refused(tmp_path):
    root, memo = make(tmp_path / "data", "a/1.jpg", "b/1.jpg", "c/1.jpg"), tmp_path / "memo"
    described = manifest.describe(Source(root), memo)
    os.utime(root / "c/1.jpg", (1, 1))
    manifest.verify(Source(root), described, memo)
    (root / "a/1.jpg").write_text("changed")
    os.utime(root / "a/1.jpg", (2, 2))
    shutil.rmtree(root / "b")
    with pytest.raises(HohonetError, match=r"a has changed, b is gone\."):
        manifest.verify(Source(root), described, memo)


def test_a_moved_file_is_not_read_again_and_one_edited_under_its_old_time_is(tmp_path):
    root, memo = make(tmp_path / "data", "a/1.jpg"), tmp_path / "memo"
    os.utime(root / "a/1.jpg", (1, 1))
    described, remembered = manifest.describe(Source(root), memo), memo.read_bytes()
    moved = root.rename(tmp_path / "moved")
    assert (manifest.describe(Source(moved), memo), memo.read_bytes()) == (described, remembered)
    time.sleep(0.02)  # a tick of the file system's clock
    (moved / "a/1.jpg").write_text("changed")
    os.utime(moved / "a/1.jpg", (1, 1))
    assert manifest.describe(Source(moved), memo) == manifest.describe(Source(moved), None) != described
