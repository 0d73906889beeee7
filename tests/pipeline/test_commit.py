"""Which changes make a run's commit `-dirty`."""

import subprocess
from pathlib import Path

import pytest

from hohonet.files import write_text
from hohonet_pipeline.core.workspace import STAND_IN_AUTHOR
from hohonet_pipeline.tracking.commit import current_commit

OUTPUTS = ["dvc.lock", "starter/dvc.lock", "reports/demo/README.md", ".gitignore"]
INPUTS = ["dvc.yaml", "params.yaml", "starter/dvc.yaml", "hohonet/errors.py", "pipeline/code/reports/tables.py"]
NEW_INPUTS = ["hohonet_plugins/models/my net.py", "hohonet_plugins/sizes.json", "third_party/é.py"]


def git(*arguments):
    return subprocess.check_output(["git", *STAND_IN_AUTHOR, *arguments], text=True).strip()


@pytest.fixture
def commit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in OUTPUTS + INPUTS:
        write_text(Path(name), "before\n")
    git("init", "--quiet")
    assert current_commit() == "none"
    git("add", ".")
    git("commit", "--message", "Start")
    return git("rev-parse", "HEAD")


def test_what_the_pipeline_rewrites_leaves_a_commit_clean(commit, monkeypatch):
    for name in [*OUTPUTS, "reports/demo/new.png", "run.log"]:
        write_text(Path(name), "after\n")
    Path("reports/demo/README.md").unlink()
    assert current_commit() == commit
    monkeypatch.chdir("starter")
    assert current_commit() == commit


@pytest.mark.parametrize("name", INPUTS + NEW_INPUTS)
def test_edited_or_untracked_code_and_settings_are_dirty(commit, monkeypatch, name):
    write_text(Path(name), "after\n")
    assert current_commit() == f"{commit}-dirty"
    git("add", ".")
    monkeypatch.chdir("starter")
    assert current_commit() == f"{commit}-dirty"
