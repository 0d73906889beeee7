"""The changelog's upgrade step keeps the trainings of release 0.1.0."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from hohonet_pipeline.store import Store
from hohonet_pipeline.study.keeping import keep_trainings
from workspace import PROJECT, Workspace, wait_until

RELEASE = "c5e3987"


def test_its_store_is_read_and_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = Store(Path(shutil.copytree(PROJECT / "tests/stored/store-1", "data/demo/store/blind")))
    (old,) = store.receipts()
    assert list(keep_trainings([], dry_run=False)) == ["  blind (demo): 1 finished; made by release 0.1.0"]
    (new,) = (receipt for receipt in store.receipts() if receipt.key != old.key)
    assert store.finished(new.key).run.key == old.key
    assert store.checkpoint(new.key).read_bytes() == store.checkpoint(old.key).read_bytes()


@pytest.mark.slow
def test_a_partly_built_workspace_trains_nothing_twice(tmp_path):
    packed = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, capture_output=True)
    if packed.returncode:
        pytest.skip(f"this clone's history lacks {RELEASE}")
    (old := tmp_path / "old").mkdir()
    subprocess.run(["tar", "-x"], input=packed.stdout, cwd=old, check=True)
    study = Workspace.installed(tmp_path / "study", old, old / "pipeline").shrink()
    with study.params() as params:
        params["experiments"]["second"]["recipe"]["steps"] = 100
        params["experiments"]["unbuilt"] = params["experiments"]["first"] | {"row": "3", "recipe": {"steps": 1}}
    study.repro("score@first", "train@blind")
    stopped = study.start("dvc", "repro", "train@second", log=tmp_path / "log", HOHONET_SNAPSHOT_SECONDS="0")
    wait_until(lambda: any(study.folder.glob("data/demo/store/second/.????????????????.resume")))
    stopped.kill()
    wait_until(lambda: stopped.poll() is not None and not study.processes())
    weights = {path: path.read_bytes() for path in study.folder.glob("data/demo/models/*/*.safetensors")}

    study.environment["PYTHONPATH"] = f"{PROJECT}:{PROJECT / 'pipeline'}"
    study.run("hohonet", "init", ".")
    study.run("hohonet", "keep")
    study.repro()
    assert (study.output.count("seed0 is already trained"), study.output.count("Going on from step")) == (2, 1)
    assert len(weights) == 2
    assert {path: path.read_bytes() for path in weights} == weights
    (found,) = json.loads(study.run("hohonet", "lineage", "depth", "first", "--json").stdout)
    assert (found["stale"], found["members"][0]["kept"][0].endswith("made by release 0.1.0")) == ([], True)

    with study.params() as params:
        params["seeds"] = 2
    study.repro("train@first")
    assert ("seed0 is already trained" in study.output, "seed1 is already trained" in study.output) == (True, False)
