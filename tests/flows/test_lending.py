"""Other DVC commands in the folder while a flow waits for a long stage."""

import threading

import pytest
from dvc.repo import Repo

from hohonet.errors import HohonetError
from hohonet_pipeline.flows.ledger import open_ledger
from workspace import Workspace, wait_until

GRAPH = """
stages:
  first:
    cmd: echo one > first
    outs: [first]
  second:
    cmd: COMMAND
    deps: [first]
    outs: [second]
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path / "workspace", "demo")
    with (workspace.folder / ".dvc/config").open("a") as config:
        config.write(f"['remote \"shelf\"']\n    url = {tmp_path / 'shelf'}\n")
    monkeypatch.chdir(workspace.folder)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", workspace.environment["DVC_SITE_CACHE_DIR"])
    return workspace


@pytest.fixture
def ledger(workspace):
    """Its first stage is done, and its second under way."""
    (workspace.folder / "dvc.yaml").write_text(GRAPH.replace("COMMAND", "hohonet stage plan.json"))
    with open_ledger([], force=False) as ledger:
        (workspace.folder / "first").write_text("one\n")
        ledger.record("first")
        yield ledger


def assert_open_to_readers_alone(workspace):
    status = workspace.run("dvc", "status").stdout
    assert status.startswith("second:")
    assert "1 file pushed" in workspace.run("dvc", "push", "--remote", "shelf").stdout
    refused = workspace.run("dvc", "repro", check=False)
    assert (refused.returncode != 0, "is busy" in refused.stdout) == (True, True)


def test_status_and_push_work_and_repro_is_refused(workspace, ledger):
    with ledger.lent(["second"]):
        assert_open_to_readers_alone(workspace)
    (workspace.folder / "second").write_text("two\n")
    ledger.record("second")
    assert not any(map(ledger.is_stale, ledger.upstream))


def test_the_flow_outwaits_a_command_that_holds_the_lock(ledger, monkeypatch, capsys):
    monkeypatch.setattr("dvc.lock.DEFAULT_TIMEOUT", 0.06)
    with Repo() as other, ledger.lent([]):
        other.lock.lock()
        threading.Timer(1, other.lock.unlock).start()
    assert capsys.readouterr().err.count("Waiting for another DVC command") == 1
    assert ledger.is_stale("second")


def test_a_result_is_not_filed_under_inputs_that_came_later(workspace, ledger):
    with ledger.lent(["second"]):
        (workspace.folder / "first").unlink()
        (workspace.folder / "first").write_text("a teammate's\n")
    (workspace.folder / "second").write_text("two\n")
    with pytest.raises(HohonetError, match="inputs were changed"):
        ledger.record("second")


def test_a_checkout_does_not_pass_off_a_stages_previous_result_as_its_new_one(workspace, ledger):
    (result := workspace.folder / "second").write_text("previous\n")
    ledger.record("second")
    result.unlink()
    with ledger.lent(["second"]):
        workspace.run("dvc", "checkout", check=False)
    assert not result.exists()


def test_an_interrupt_does_not_wait_for_a_command_that_holds_the_lock(ledger, monkeypatch):
    monkeypatch.setattr("dvc.lock.DEFAULT_TIMEOUT", 0.06)

    def interrupted(other):
        with ledger.lent([]):
            other.lock.lock()
            raise KeyboardInterrupt

    with Repo() as other:
        with pytest.raises(KeyboardInterrupt):
            interrupted(other)
        other.lock.unlock()


@pytest.mark.slow
def test_a_flow_lets_go_during_a_long_stage(workspace, tmp_path):
    command = "touch began; until test -f go; do sleep 0.1; done; touch second"
    (workspace.folder / "dvc.yaml").write_text(GRAPH.replace("COMMAND", command))
    run = workspace.start("hohonet", "run", log=tmp_path / "log")
    try:
        wait_until(lambda: (workspace.folder / "dvc.lock").exists() or run.poll() is not None)
        assert_open_to_readers_alone(workspace)
    finally:
        (workspace.folder / "go").touch()
        assert run.wait(120) == 0, (tmp_path / "log").read_text()
    assert not workspace.stale()
