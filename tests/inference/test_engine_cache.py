import os
import shutil
from pathlib import Path

from hohonet.inference.engines import cache
from hohonet.inference.engines.engine import AccuracyCost
from hohonet.models.network import parse_architecture

STORED = Path(__file__).parents[1] / "stored/engine-cache-1.zip"


def test_a_stored_entry_opens(tmp_path):
    description, blobs = cache.read(Path(shutil.copy(STORED, tmp_path)))
    assert (description["format_version"], blobs["trunk.blob"]) == (1, b"a compiled trunk")
    assert parse_architecture(description["model"]).height == 32
    assert "depth moves by 1.5 cm" in str(AccuracyCost(**description["accuracy_cost"]))


def test_an_entry_whose_model_has_changed_on_disk_is_not_used(tmp_path):
    (tmp_path / "a.zip").write_bytes(STORED.read_bytes().replace(b"compiled", b"complied"))
    assert cache.read(tmp_path / "a.zip") is None


def test_the_least_used_entries_and_a_killed_writers_file_go_first(tmp_path):
    for age, name in enumerate([".tmp7-killed.zip", "read again.zip", "old.zip", "recent.zip"]):
        cache.write(tmp_path / name, {}, {"trunk.blob": bytes(10_000)})
        os.utime(tmp_path / name, (age, age))
    (tmp_path / "notes.txt").write_bytes(bytes(50_000))
    cache.read(tmp_path / "read again.zip")
    cache.write(tmp_path / "new.zip", {}, {"trunk.blob": bytes(10_000)}, max_bytes=35_000)
    assert {path.name for path in tmp_path.iterdir()} == {"read again.zip", "recent.zip", "new.zip", "notes.txt"}
