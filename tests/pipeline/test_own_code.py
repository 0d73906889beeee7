"""Plain `dvc repro` sees all that a plugin imports or reads, and a dataset's copy."""

import json
import os
import shutil
import sys

import pytest

from hohonet.files import write_text
from hohonet_pipeline import fingerprints
from hohonet_pipeline.code_files import path_of
from hohonet_pipeline.reads import code_run, watching, with_noted
from hohonet_pipeline.sources.settings import SOURCES
from hohonet_pipeline.sources.state import downloading, fingerprint
from workspace import Workspace

PLUGIN = """
import json
from pathlib import Path

import torch
from third_party.scales import SCALE

from hohonet.models.network import Architecture, Network


class FlatConfig(Architecture):
    table: str = "near"

    def build(self):
        return Flat(self)


class Flat(Network):
    def __init__(self, config):
        super().__init__(config)
        depth = json.loads((Path(__file__).parent / f"{config.table}.json").read_text())["depth"]
        self.depth = torch.nn.Parameter(torch.tensor(SCALE * depth))

    def forward(self, x):
        return {"depth": self.depth.expand_as(x[:, :1])}
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Writes files into a workspace that is on Python's path."""
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.syspath_prepend(tmp_path / "study")
    before = set(sys.modules)

    def write(files):
        for name, text in files.items():
            write_text(tmp_path / "study" / name, text)
        fingerprints.forget()

    yield write
    for name in set(sys.modules) - before:
        if name.startswith(("mine", "third_party")):
            del sys.modules[name]


def test_imports_and_named_files_are_followed_through_the_users_own_code(here):
    used = {
        "mine/net.py": "import numpy\nfrom third_party.a import b\nA = 'near.json'\ndef f():\n  from . import late",
        "mine/late.py": "B = 'tables/far.npy', 'local/weights.pth', 'data/demo/cache/zind/cache.json'",
        "mine/deep/near.json": "{}",
        "mine/tables/far.npy": "",
        "local/weights.pth": "",
        "local/named.txt": "",
        "third_party/a/__init__.py": "",
        "third_party/a/b.py": "from ..c import *",
        "third_party/c.py": "print 'older than Python 3'",
    }
    here(used | {"mine/other.py": "", "mine/other.json": "", "data/demo/cache/zind/cache.json": "{}"})
    assert set(fingerprints.fingerprints(["mine.net"], ["local/named.txt", "absent.txt"])) == set(used)


def test_an_editable_install_is_named_as_it_is_imported(here, tmp_path, monkeypatch):
    here({"mine/net.py": "import third_party_library.layers"})
    for name in ("__init__.py", "layers.py"):
        write_text(tmp_path / "anywhere/third_party_library" / name, "")
    monkeypatch.syspath_prepend(tmp_path / "anywhere")
    monkeypatch.setattr("hohonet_pipeline.code_files._FIRST_PATH", sys.path)
    code = fingerprints.fingerprints(["mine.net"])
    assert set(code) == {"mine/net.py", "third_party_library/__init__.py", "third_party_library/layers.py"}
    path_of("third_party_library/layers.py").write_text("WIDTH = 2")
    assert fingerprints.changed_files(code) == ["third_party_library/layers.py"]


def test_what_only_shows_when_the_code_runs_is_in_the_next_plan(here):
    program = """
import importlib, pathlib
def work():
    importlib.import_module("third_party." + "late")
    pathlib.Path("log.txt").write_text(pathlib.Path("a" + ".csv").read_text())
"""
    here({"mine/net.py": program, "third_party/late.py": "", "a.csv": "1", "log.txt": ""})
    planned = fingerprints.fingerprints(["mine.net"])
    with watching("train/mine", planned):
        __import__("mine.net").net.work()
        ran = code_run(planned)
    assert set(ran) == {"mine/net.py", "third_party/late.py", "a.csv"}
    assert with_noted("train/mine", planned) == ran
    here({"a.csv": "2"})
    assert with_noted("train/mine", planned) != ran


def test_a_copy_with_the_same_names_sizes_and_times_is_another_and_a_moved_one_is_not(tmp_path):
    seen = []
    for name in ("first", "second"):
        write_text(tmp_path / name / "room.txt", name[0])
        os.utime(tmp_path / name / "room.txt", (1, 1))
    for name in ("first", "second", "moved", "test"):
        write_text(tmp_path / SOURCES, f"mine: {name}")
        if not (tmp_path / name).exists():
            shutil.move(tmp_path / {"moved": "second", "test": "moved"}[name], tmp_path / name)
        seen.append(fingerprint(tmp_path, "mine"))
    assert seen[0] != seen[1] == seen[2] != seen[3]


def test_a_download_is_no_change_and_an_edit_to_it_is_one(tmp_path):
    write_text(tmp_path / SOURCES, "zind: {download: true}")
    planned = fingerprint(tmp_path, "zind")
    with downloading(tmp_path, "zind"):
        write_text(label := tmp_path / "data/raw/zind/0000/zind_data.json", "{}")
    assert fingerprint(tmp_path, "zind") == planned
    label.write_text("[]")
    assert fingerprint(tmp_path, "zind") != planned


def test_a_plugins_data_and_modules_train_it_again(tmp_path):
    study = Workspace(tmp_path, "demo").shrink(steps=1)
    write_text(tmp_path / "hohonet_plugins/architectures/flat.py", PLUGIN)
    write_text(tmp_path / "hohonet_plugins/architectures/near.json", '{"depth": 2.0}')
    write_text(tmp_path / "third_party/scales.py", "SCALE = 1.0")
    with study.params() as params:
        params["experiments"] = {"flat": params["experiments"]["blind"] | {"model": {"name": "flat"}}}

    def first_loss():
        assert "train@flat" in study.repro("train@flat")
        return json.loads((tmp_path / "data/demo/runs/flat.json").read_bytes())["seed0"]["curve"][0]["loss"]

    near = first_loss()
    study.repro("train@flat")  # its plan now names near.json
    assert "seed0 is already trained" in study.output
    study.edit("hohonet_plugins/architectures/near.json", "2.0", "20.0")
    far = first_loss()
    study.edit("third_party/scales.py", "1.0", "10.0")
    assert near + 10 < far < first_loss() - 100
    assert "since third_party/scales.py changed" in study.output


def test_a_stage_loads_a_plugin_but_not_the_files_that_the_plugin_loads_in_its_own_way(here):
    plugin = ["hohonet_plugins/architectures/net.py", "hohonet_plugins/readers/scans/__init__.py"]
    vendored = ["hohonet_plugins/architectures/Their-Net/model.py", "hohonet_plugins/vendor/repo/misc/utils.py"]
    here(dict.fromkeys([*plugin, *vendored], ""))
    code = ["hohonet/errors.py", *plugin, *vendored, "hohonet_plugins/architectures/noted_and_removed.py"]
    loaded = ["hohonet.errors", "hohonet_plugins.architectures.net", "hohonet_plugins.readers.scans"]
    assert fingerprints.modules_in(code) == loaded


def test_a_new_file_among_those_that_a_plugin_lists_and_reads_is_a_change(here):
    program = """
import pathlib
from third_party import late
def work():
    return [path.read_text() for path in (pathlib.Path("a" + ".csv"), *pathlib.Path("tables").glob("*.json"))]
"""
    here({"mine/net.py": program, "third_party/late.py": "", "a.csv": "1", "tables/a.json": "1"})
    planned = fingerprints.fingerprints(["mine.net"])
    with watching("train/mine", planned):
        __import__("mine.net").net.work()
        ran = code_run(planned)
    here({"b.csv": "", "tables/README.md": "", "tables/._a.json": "", "third_party/other.py": ""})
    assert with_noted("train/mine", planned) == ran
    here({"tables/b.json": "2"})
    assert fingerprints.changed_files(ran) == ["tables/*.json"]
    assert with_noted("train/mine", planned) != ran
