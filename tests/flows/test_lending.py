"""Other DVC commands in the folder while a flow waits for a long stage."""

import threading

import pytest
from dvc.repo import Repo

from hohonet.errors import HohonetError
from hohonet_pipeline.flows.graph import open_graph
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
def graph(workspace):
    """Its first stage is done, and its second under way."""
    (workspace.folder / "dvc.yaml").write_text(GRAPH.replace("COMMAND", "hohonet stage plan.json"))
    with open_graph([], force=False) as graph:
        (workspace.folder / "first").write_text("one\n")
        graph.record("first")
        assert not graph.restore("second")
        yield graph


def assert_open_to_readers_alone(workspace):
    status = workspace.run("dvc", "status").stdout
    assert status.startswith("second:")
    assert "1 file pushed" in workspace.run("dvc", "push", "--remote", "shelf").stdout
    refused = workspace.run("dvc", "repro", check=False)
    assert (refused.returncode != 0, "is busy" in refused.stdout) == (True, True)


def test_status_and_push_work_and_repro_is_refused(workspace, graph):
    with graph.lent():
        assert_open_to_readers_alone(workspace)
    (workspace.folder / "second").write_text("two\n")
    graph.record("second")
    assert not any(map(graph.is_stale, graph.upstream))


def test_the_flow_outwaits_a_command_that_holds_the_lock(graph, monkeypatch, capsys):
    monkeypatch.setattr("dvc.lock.DEFAULT_TIMEOUT", 0.06)
    with Repo() as other, graph.lent():
        other.lock.lock()
        threading.Timer(1, other.lock.unlock).start()
    assert capsys.readouterr().err.count("Waiting for another DVC command") == 1
    assert graph.is_stale("second")


def test_a_result_is_not_filed_under_inputs_that_came_later(workspace, graph):
    with graph.lent():
        (workspace.folder / "first").unlink()
        (workspace.folder / "first").write_text("a teammate's\n")
    (workspace.folder / "second").write_text("two\n")
    with pytest.raises(HohonetError, match="inputs were changed"):
        graph.record("second")


def test_a_checkout_does_not_pass_off_a_stages_previous_result_as_its_new_one(workspace, graph):
    (result := workspace.folder / "second").write_text("previous\n")
    graph.record("second")
    result.unlink()
    graph.running.add("second")
    with graph.lent():
        workspace.run("dvc", "checkout", check=False)
    assert not result.exists()


def test_an_interrupt_does_not_wait_for_a_command_that_holds_the_lock(graph, monkeypatch):
    monkeypatch.setattr("dvc.lock.DEFAULT_TIMEOUT", 0.06)

    def interrupted(other):
        with graph.lent():
            other.lock.lock()
            raise KeyboardInterrupt

    with Repo() as other:
        with pytest.raises(KeyboardInterrupt):
            interrupted(other)
        other.lock.unlock()


def test_a_table_or_a_report_brings_the_stage_that_logs_it_which_is_not_forced(workspace):
    groups = {"table": "a, b", "log": "a", "report": "main", "publish": "main"}
    stages = (
        f"  {name}:\n    foreach: [{keys}]\n    do: {{cmd: 'true', deps: [params.yaml]}}\n"
        for name, keys in groups.items()
    )
    (workspace.folder / "dvc.yaml").write_text("stages:\n" + "".join(stages))
    with open_graph(["a", "table@b", "report@main"], force=True) as graph:
        assert graph.targets == ["table@a", "table@b", "report@main", "log@a", "publish@main"]
        for name in graph.targets:
            graph.record(name)
        assert list(filter(graph.is_stale, graph.targets)) == ["table@a", "table@b", "report@main"]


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
