import json
import os
import shutil
import zipfile

import numpy as np
import pytest

from hohonet.data import prepare as preparing
from hohonet.data.cache import Cache
from hohonet.data.images import write_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.files import write_text


@pytest.fixture
def pictures(tmp_path):
    """101 panoramas, each filled with its own number."""
    for number in range(101):
        write_image(tmp_path / f"source/img/{number:03d}.png", np.full((8, 16, 3), number, np.uint8))
    return tmp_path / "source"


def run(source, out, **options):
    return prepare("folder", Source(source), out, [4, 8], **{"workers": 1} | options)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_any_panorama_can_be_read_at_any_height_up_to_the_largest(pictures, tmp_path):
    cache = run(pictures, tmp_path / "cache")
    for position, height in [(100, 8), (0, 4), (37, 6)]:
        record = cache.read(position, height)
        assert record.image.shape == (height, 2 * height, 3)
        assert (record.image == int(record.id)).all()
    with pytest.raises(HohonetError, match="prepare it at 16"):
        cache.read(0, 16)
    with pytest.raises(HohonetError, match=r"its splits are .*train"):
        cache.select(["tset"])
    with pytest.raises(HohonetError, match="has depth labels"):
        cache.select(["all"], having=["depth"])


def test_the_bytes_do_not_depend_on_the_workers(pictures, tmp_path):
    run(pictures, tmp_path / "one")
    run(pictures, tmp_path / "two", workers=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_one_damaged_panorama_is_named_and_two_in_a_hundred_fail(pictures, tmp_path):
    (pictures / "img/005.png").write_bytes(b"not a picture")
    cache = run(pictures, tmp_path / "cache")
    (reject,) = cache.table("rejects").itertuples()
    assert (len(cache), reject.id, reject.by_rule) == (100, "005", False)
    assert "005.png is not a picture" in reject.cause

    (pictures / "img/006.png").write_bytes((pictures / "img/007.png").read_bytes()[:50])
    with pytest.raises(HohonetError, match="2 of 101 panoramas are damaged"):
        run(pictures, tmp_path / "cache")
    assert len(Cache(tmp_path / "cache")) == 100


def test_it_continues_where_it_was_stopped_unless_the_source_changed(pictures, tmp_path, monkeypatch):
    written, write_shard = [], preparing._write_shard

    def stop_at_the_fourth(shard):
        written.append(shard.path.stem)
        if len(written) % 100 == 4:
            raise KeyboardInterrupt
        write_shard(shard)

    run(pictures, tmp_path / "undisturbed")
    monkeypatch.setattr(preparing, "_write_shard", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        run(pictures, tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
    shutil.copytree(tmp_path / ".cache.unfinished", tmp_path / ".other.unfinished")
    run(pictures, tmp_path / "cache")
    assert written[4:] == ["00003", "00004", "00005", "00006"]
    assert contents(tmp_path / "cache") == contents(tmp_path / "undisturbed")

    write_image(pictures / "img/000.png", np.full((8, 16, 3), 200, np.uint8))
    assert run(pictures, tmp_path / "other").read(0).image.max() == 200


def test_it_never_replaces_a_users_files(pictures, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/results.parquet").write_text("mine")
    for out in (tmp_path / "mine", pictures / "cache", tmp_path):
        with pytest.raises(HohonetError, match=r"not a cache's|inside the other"):
            run(pictures, out)
    assert (tmp_path / "mine/results.parquet").read_text() == "mine"


def test_a_fingerprint_changes_only_with_what_is_read(pictures, tmp_path):
    before = run(pictures, tmp_path / "before")
    (pictures / "notes.txt").write_text("a stray file")
    assert prepare("folder", Source(pictures), tmp_path / "more", [2, 8], workers=1).fingerprint(
        8
    ) == before.fingerprint(6)
    write_image(pictures / "img/050.png", np.zeros((8, 16, 3), np.uint8))
    assert run(pictures, tmp_path / "after").fingerprint(8) != before.fingerprint(8)


def test_a_fingerprint_covers_the_pairs_for_those_who_read_them(synthetic_cache):
    cache = synthetic_cache("zind")
    assert cache.fingerprint(64, ["pairs"]) not in (cache.fingerprint(64), cache.fingerprint(64, ["absent"]))


def test_a_damaged_shard_is_named(pictures, tmp_path):
    cache = run(pictures, tmp_path / "cache")
    (cache.folder / "shards/00000.npz").write_bytes(b"PK")
    with pytest.raises(HohonetError, match=r"00000\.npz is damaged"):
        cache.read(0)


def test_a_source_lists_loose_and_packed_files_alike_and_leaves_hidden_ones(tmp_path):
    for name in ("a/one.txt", "a/.two.txt", "a/.git/three.txt", "__MACOSX/four.txt", "a.b/__MACOSX.txt"):
        write_text(tmp_path / "loose" / name, name)
    for kind in ("zip", "tar"):
        shutil.make_archive(tmp_path / kind / "all", kind, tmp_path / "loose")
    (tmp_path / "loose/gone.txt").symlink_to("nowhere")
    (tmp_path / "loose/a/back").symlink_to("..")
    for root in ("loose", "zip", "tar", "zip/all.zip", "tar/all.tar"):
        found = [(file.name, file.read_text()) for file in Source(tmp_path / root).files]
        assert found == [(name, name) for name in ("a.b/__MACOSX.txt", "a/one.txt")]


def test_a_zip_that_python_cannot_unpack_is_named(pictures, tmp_path):
    with zipfile.ZipFile(tmp_path / "windows.zip", "w") as archive:
        archive.write(pictures / "img/000.png", "000.png")
        archive.getinfo("000.png").compress_type = 9  # Deflate64
    with pytest.raises(HohonetError, match=r"windows\.zip has .* unpack it first"):
        run(tmp_path / "windows.zip", tmp_path / "cache")


def test_unfinished_work_is_not_reused_for_a_file_that_kept_its_size_and_time(pictures, tmp_path):
    def stop(cache):
        raise KeyboardInterrupt

    np.save(depth := pictures / "img/000.depth.npy", np.full((8, 16), 1.0))
    with pytest.raises(KeyboardInterrupt):
        run(pictures, tmp_path / "cache", check=stop)
    before = depth.stat()
    np.save(depth, np.full((8, 16), 2.0))
    os.utime(depth, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(pictures, tmp_path / "cache").read(0).depth.max() == 2


def test_a_description_with_a_key_missing_or_of_the_wrong_type_is_named(pictures, tmp_path):
    path = run(pictures, tmp_path / "cache").folder / "cache.json"
    whole = json.loads(path.read_bytes())
    lacking = [{name: whole[name] for name in whole if name != key} for key in whole if key != "drawn_split"]
    mistyped = [whole | {key: [None]} for key in whole]
    for text in [*map(json.dumps, [*lacking, *mistyped, whole | {"parts": {}}]), "[" * 100_000]:
        path.write_text(text)
        with pytest.raises(HohonetError, match="is damaged"):
            Cache(path.parent)
    assert len(run(pictures, path.parent)) == 101


def test_a_name_that_is_not_text_is_one_reject(pictures, tmp_path):
    (pictures / "img/005.png").rename(pictures / os.fsdecode(b"img/k\xfcche.png"))
    assert list(run(pictures, tmp_path / "cache").table("rejects")["id"]) == ["k_che"]


def test_folders_nested_too_deeply_are_refused(tmp_path):
    write_text(tmp_path / ("a/" * 65) / "one.txt", "deep")
    with pytest.raises(HohonetError, match="nested more than 64 deep"):
        run(tmp_path, tmp_path.with_name("cache"))
