"""`hohonet run` on a small study, with Prefect's temporary server."""

from types import SimpleNamespace

import pytest

from servers import HOST, free_port
from workspace import Workspace, wait_until

# Each of the pair ends only once it has seen the other begin. The flaky one is killed on its first attempt.
OWN_STAGES = """
  left:
    cmd: touch left.began; for i in $(seq 1200); do test -f right.began && touch left && break; sleep 0.1; done
    outs: [left]
  right:
    cmd: touch right.began; for i in $(seq 1200); do test -f left.began && touch right && break; sleep 0.1; done
    outs: [right]
  flaky:
    cmd: if test -f tried; then echo whole > flaky; else touch tried; echo half > flaky; kill -9 $PPID; fi
    outs: [flaky]
  broken:
    cmd: |
      echo again >> attempts; test -f mended || { echo no such thing; false; }  # it's the last line to run
      touch broken
    outs: [broken]
  after_broken:
    cmd: touch after
    deps: [broken]
    outs: [after]
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("flow"), "demo").shrink()
    with (workspace.folder / "dvc.yaml").open("a") as graph:
        graph.write(OWN_STAGES)
    # A proxy that cannot reach this machine's loopback must not be asked for the temporary server.
    workspace.environment |= {"http_proxy": f"http://{HOST}:{free_port()}", "no_proxy": "example.invalid"}
    return workspace


@pytest.fixture(scope="module")
def first(study):
    """The first run, and what it left before any test went on from there."""
    run = study.run("hohonet", "run", "--cores", 2, "--memory", 8, check=False)
    wait_until(lambda: not study.processes(), 30)  # no worker or server outlives it
    files = {name: (study.folder / name).read_text() for name in ("flaky", "attempts")}
    return SimpleNamespace(status=run.returncode, output=run.stdout, files=files, results=study.results("demo"))


def test_a_failure_is_named_once_and_other_branches_finish(first):
    assert first.status == 1
    assert "Error: 1 of the stages failed, which held back 1 more.\nbroken: no such thing" in first.output
    assert "Traceback" not in first.output
    assert first.files["attempts"] == "again\n"
    assert set(first.results.dropna(subset="value")["row"]) == {"First", "Second", "Blind"}


def test_independent_stages_run_side_by_side(first):
    assert "left done" in first.output
    assert "right done" in first.output


def test_a_killed_stage_is_tried_again(first):
    assert first.files["flaky"] == "whole\n"


def test_dvc_finds_only_the_failed_branch_left_to_do(study, first):
    (study.folder / "mended").touch()
    assert study.repro() == {"broken", "after_broken"}
    assert not study.stale()
    assert study.run("hohonet", "run").stdout == "Everything is up to date.\nSee reports/demo/README.md\n"


def test_repro_takes_a_table_by_its_name_and_says_where_it_is(study, first):
    output = study.run("hohonet", "repro", "depth").stdout
    assert "Stage 'table@depth' didn't change" in output
    assert output.endswith("See data/demo/parts/main/depth/README.md\n")


def test_a_wrong_target_or_a_wrong_option_is_explained(study):
    assert "train@first" in study.run("hohonet", "run", "train@frist", check=False).stdout
    assert "needs --ray" in study.run("hohonet", "run", "--remote", "shelf", check=False).stdout
    assert "needs a lasting server" in study.run("hohonet", "run", "--serve", check=False).stdout
