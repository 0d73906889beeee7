"""A workspace made by the wheel's own code, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import pytest
from ruamel.yaml import YAML

from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet_pipeline.core.workspace import link_code, require_current_graph, require_own_code, update_workspace
from workspace import PROJECT, Workspace


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("init")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def made(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    with zipfile.ZipFile(wheel) as packed:
        packed.extractall(folder / "site")
    return Workspace.installed(folder / "my work", folder / "site").shrink()


def test_it_runs_experiments_and_goes_stale_with_the_installed_code(made):
    made.run("dvc", "exp", "run", "train@first", "-S", "seeds=2")
    assert len(list(made.folder.glob("data/demo/models/first/*"))) == 2
    assert not made.stale("train@first")
    assert not {"hohonet", "pipeline"} & {name.partition("/")[0] for name in made.run("git", "ls-files").stdout.split()}

    with (made.folder.parent / "site/hohonet/training/trainer.py").open("a") as trainer:
        trainer.write("RELEASE = 2\n")
    assert made.repro("resolve") == set()
    assert made.stale("train@first") == {"train@first"}


def test_a_second_init_follows_the_code_to_another_place_and_keeps_the_settings(made):
    made.repro("resolve")
    before, moved = (made.folder / "params.yaml").read_bytes(), made.folder.parent / "moved"
    shutil.move(made.folder.parent / "site", moved)
    made.environment["PYTHONPATH"] = os.fspath(moved)
    made.run("hohonet", "init", ".")
    assert (made.folder / "hohonet").resolve() == moved / "hohonet"
    assert (made.folder / "params.yaml").read_bytes() == before
    assert json.loads(made.run("dvc", "status", "--json", "resolve").stdout) == {"resolve": ["always changed"]}


def test_a_folder_with_other_files_is_left_alone(made, tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert "is not empty" in made.run("hohonet", "init", tmp_path, check=False).stdout
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_code_that_dvc_does_not_watch_is_not_run(made, tmp_path):
    checkout = Workspace(tmp_path, "demo")
    checkout.edit("hohonet/training/recipe.py", "60", "61")
    checkout.environment["PYTHONPATH"] = made.environment["PYTHONPATH"]
    assert "is not the code that is running" in checkout.run("hohonet", "resolve", check=False).stdout


def test_plugins_that_dvc_does_not_watch_are_refused(tmp_path, monkeypatch):
    write_text(tmp_path / "elsewhere/hohonet_plugins/backbones/mine.py", "")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    for folder in ("elsewhere", "study"):
        (tmp_path / folder).mkdir(exist_ok=True)
        link_code(tmp_path / folder)
    require_own_code(tmp_path / "elsewhere")
    with pytest.raises(HohonetError, match="DVC does not watch"):
        require_own_code(tmp_path / "study")


@pytest.mark.parametrize("edited", [False, True])
def test_an_older_workspace_is_refused_until_it_is_updated_and_keeps_its_edits(tmp_path, edited):
    graph = (PROJECT / "tests/stored/graph-1.yaml").read_text()
    own = "  # Mine.\n  plot:\n    cmd: python plot.py\n"
    write_text(tmp_path / "dvc.yaml", graph.replace("- local\n", "- local\n      - given\n") + own if edited else graph)
    write_text(tmp_path / "params.yaml", "mine")
    with pytest.raises(HohonetError, match="from an earlier release"):
        require_current_graph(tmp_path)
    assert ("dvc.yaml" in (changed := update_workspace(tmp_path)), "params.yaml" in changed) == (True, False)
    require_current_graph(tmp_path)
    assert update_workspace(tmp_path) == []

    ours, theirs = (YAML(typ="safe").load(folder / "dvc.yaml")["stages"] for folder in (PROJECT, tmp_path))
    if edited:
        assert own in (tmp_path / "dvc.yaml").read_text()
        theirs["resolve"]["deps"].remove("given")
        assert theirs["resolve"]["outs"] == [{"data/${profile}/plan": {"cache": True}}]
        theirs["resolve"]["outs"] = ours["resolve"]["outs"]
        del theirs["plot"]
    for stage in (*ours.values(), *theirs.values()):
        stage.get("do", stage)["deps"].sort()
    assert list(theirs.items()) == list(ours.items())


def test_each_stage_has_a_description_and_a_module_of_its_name():
    for name, stage in YAML(typ="safe").load(PROJECT / "dvc.yaml")["stages"].items():
        assert stage.get("do", stage)["desc"]
        assert find_spec("hohonet_pipeline.resolve" if name == "resolve" else f"hohonet_pipeline.stages.{name}")
