"""`hohonet run --serve` on a real Prefect server, with runs started through the API that its pages use."""

import httpx
import pytest

from servers import prefect_server
from terminal import Terminal
from workspace import Workspace, wait_until

pytestmark = pytest.mark.slow

GRAPH = """
stages:
  kept: {cmd: echo kept > kept, outs: [kept]}
  lost: {cmd: echo lost > lost, deps: [kept], outs: [lost]}
  slow:
    cmd: touch began; until test -f go; do sleep 0.1; done; echo hello; touch slow
    deps: [lost]
    outs: [slow]
  crowded: {cmd: touch crowded, deps: [lost], outs: [crowded]}
  broken: {cmd: echo no such thing; false, deps: [slow, crowded], outs: [broken]}
  held: {cmd: touch held, deps: [broken, kept], outs: [held]}
  unwanted: {cmd: touch unwanted, outs: [unwanted]}
"""
UPSTREAM = {
    "kept": set(),
    "lost": {"kept"},
    "slow": {"lost"},
    "crowded": {"lost"},
    "broken": {"slow", "crowded"},
    "held": {"broken", "kept"},
}


def stage_of(task):
    return task["name"].partition("-")[0]  # Prefect adds a suffix until a task leaves its first state


def states(api, run):
    tasks = api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run]}}}).json()
    return {stage_of(task): task["state_name"] for task in tasks}


def upstream(api, run):
    nodes = {node["id"]: node for node in api.get(f"/flow_runs/{run}/graph").json()}
    return {
        stage_of(node): {stage_of(nodes[e["id"]]) for e in node["upstream_dependencies"]} for node in nodes.values()
    }


def test_a_deployed_run_shows_every_stage_with_its_state_and_can_be_stopped(tmp_path):
    workspace = Workspace(tmp_path / "workspace", "demo")
    (workspace.folder / "dvc.yaml").write_text(GRAPH)
    workspace.repro("lost")
    lock = workspace.folder / "dvc.lock"
    lock.write_text(lock.read_text().partition("  lost:")[0])
    (workspace.folder / "lost").unlink()
    elsewhere = Workspace(tmp_path / "server", "demo")  # its processes are not the workspace's
    with prefect_server(elsewhere, tmp_path) as address, httpx.Client(base_url=address, timeout=60) as api:
        workspace.environment |= {"PREFECT_API_URL": address, "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
        with Terminal(workspace, "hohonet", "run", "--serve", "--name", "lab", "--memory", 8) as terminal:
            wait_until(lambda: api.get("/deployments/name/hohonet-run/lab").is_success, 120)
            deployment = api.get("/deployments/name/hohonet-run/lab").json()["id"]

            def start(**parameters):
                return api.post(f"/deployments/{deployment}/create_flow_run", json={"parameters": parameters})

            def state(run):
                return api.get(f"/flow_runs/{run}").json()["state"]

            assert start(cores=0).is_client_error
            run = start(targets=["held"], cores=1).json()["id"]
            waiting = {"kept": "UpToDate", "lost": "Restored", "slow": "Running"}
            waiting |= dict.fromkeys(("crowded", "broken", "held"), "Pending")
            wait_until(lambda: states(api, run) == waiting and (workspace.folder / "began").exists(), 120)
            assert upstream(api, run) == UPSTREAM

            api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}})
            wait_until(lambda: state(run)["type"] == "CANCELLED", 120)
            wait_until(lambda: not any("began" in " ".join(one.cmdline()) for one in workspace.processes()), 30)

            (workspace.folder / "go").touch()
            run = start(targets=["held"]).json()["id"]
            ended = {"kept": "UpToDate", "lost": "UpToDate", "slow": "Completed", "crowded": "Completed"}
            wait_until(lambda: states(api, run) == ended | {"broken": "Failed", "held": "NotReady"}, 120)
            wait_until(lambda: state(run)["type"] == "FAILED", 60)
            assert "held back 1 more.\nbroken: no such thing" in state(run)["message"]
            wait_until(lambda: "hello" in {line["message"] for line in api.post("/logs/filter").json()}, 30)
            assert workspace.stale() == {"broken", "held", "unwanted"}

            for name in ("go", "began"):
                (workspace.folder / name).unlink()
            start(targets=["slow"], force=True)
            wait_until((workspace.folder / "began").exists, 120)
            assert terminal.interrupt() < 5
            assert (terminal.status, "Traceback" in terminal.text) == (130, False)
