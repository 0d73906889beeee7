"""`make starter`, and how commands find what it made."""

import shutil

import pytest

import hohonet
from hohonet_pipeline.cli.pictures import STARTER, default_weights
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.resolve.planning import Planner
from workspace import PROJECT, Workspace

FILES = ("dvc.yaml", "params.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")


def test_the_starter_is_found_from_a_folder_inside_its_workspace(tmp_path, monkeypatch):
    (tmp_path / STARTER).parent.mkdir()
    (tmp_path / STARTER).touch()
    (tmp_path / "photos").mkdir()
    monkeypatch.chdir(tmp_path / "photos")
    assert default_weights() == tmp_path / STARTER


def test_its_graph_names_plans_that_its_parameters_give():
    plans = {path.as_posix() for path in Planner(Study(PROJECT / "starter/params.yaml")).plans()}
    named = {word for word in (PROJECT / "starter/dvc.yaml").read_text().split() if "/plan/" in word}
    assert len(named) == 3
    assert named <= plans


@pytest.mark.slow
def test_a_toy_starter_is_made_once_and_then_needs_no_naming(tmp_path):
    workspace = Workspace(tmp_path, "smoke")
    (tmp_path / "starter/.dvc").mkdir(parents=True, exist_ok=True)
    for name in FILES:
        shutil.copy(PROJECT / "starter" / name, tmp_path / "starter" / name)
    predict = ("hohonet", "predict", tmp_path / "starter/data/starter/raw/homes/00000/0.jpg", "--out", tmp_path / "out")
    assert "make starter" in workspace.run(*predict, check=False).stdout
    assert "starter" not in workspace.run("dvc", "stage", "list", "--all", "--name-only").stdout

    workspace.folder = tmp_path / "starter"
    with workspace.params() as params:
        params["datasets"]["homes"] |= {"homes": {"homes": 3, "panoramas": 4, "height": 64}, "heights": [64]}
        params["experiments"]["starter"]["model"] |= {"height": 64, "encoder": {"width": 64, "blocks": [1]}}
        params["experiments"]["starter"]["recipe"] |= {"steps": 2, "pretrained": False}
    workspace.run("hohonet", "repro")
    assert workspace.repro() == set()
    assert hohonet.load_model(tmp_path / STARTER).config.tasks == ("depth", "semantic", "layout")

    workspace.folder = tmp_path
    workspace.run(*predict)
    assert {"0.depth.png", "0.semantic.png", "0.layout.txt"} <= {file.name for file in (tmp_path / "out").iterdir()}
