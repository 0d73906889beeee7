"""The flow on a real Prefect server, a real MLflow server and two Ray nodes, all on loopback."""

import secrets
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from mlflow import MlflowClient

from servers import RAY_HOST, free_port, kill_all_of, mlflow_server, prefect_server, ray_node
from workspace import Workspace, wait_until

pytestmark = pytest.mark.slow


@contextmanager
def two_nodes(workspace, folder, **second_environment):
    port = free_port()
    workspace.environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with (
        ray_node(workspace, folder, "head", "--head", "--port", port, "--include-dashboard=false"),
        ray_node(workspace, folder, "second", "--address", f"{RAY_HOST}:{port}", **second_environment) as second,
    ):
        yield f"{RAY_HOST}:{port}", second


def is_training(node):
    """Whether one of the node's processes holds the lock of an experiment's store."""
    for process in psutil.Process(node.pid).children(recursive=True):
        with suppress(psutil.Error):
            if any("/store/" in file.path for file in process.open_files()):
                return True
    return False


def test_the_smoke_profile_survives_the_loss_of_a_node(tmp_path_factory):
    folder, smoke = tmp_path_factory.mktemp("servers"), Workspace(tmp_path_factory.mktemp("smoke"), "smoke")
    with prefect_server(smoke, folder) as prefect, mlflow_server(smoke, folder) as mlflow:
        smoke.environment |= {"PREFECT_API_URL": prefect, "MLFLOW_TRACKING_URI": mlflow}
        with two_nodes(smoke, folder) as (address, second):
            run = smoke.start("hohonet", "run", "--ray", address, "--name", "two nodes", log=folder / "run.log")
            try:
                wait_until(lambda: is_training(second) or run.poll() is not None, 1200)
                assert run.poll() is None, (folder / "run.log").read_text()
                kill_all_of(second)
                assert run.wait(1800) == 0, (folder / "run.log").read_text()
            finally:
                kill_all_of(run)

        (flow_run,) = httpx.post(f"{prefect}/flow_runs/filter", json={"flow_runs": {"name": {"like_": "nodes"}}}).json()
        assert (flow_run["name"], flow_run["state_type"]) == ("two nodes", "COMPLETED")
        tables = {artifact["key"] for artifact in httpx.post(f"{prefect}/artifacts/filter", json={}).json()}
        measured = smoke.results("smoke").dropna(subset="value")
        assert set(measured["table"]) <= tables
        assert measured["table"].nunique() == 9
        client = MlflowClient(mlflow)
        assert {client.get_run(run_id).info.status for run_id in set(measured["run_id"])} == {"FINISHED"}
    assert not smoke.stale()


def test_a_node_without_the_folder_works_through_a_dvc_remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    study, clone, alone = (Workspace(tmp_path_factory.mktemp(name), "demo").shrink(100) for name in "abc")
    for workspace in (study, clone):
        workspace.run("dvc", "remote", "add", "shelf", folder / "shelf")
    with (study.folder / "dvc.yaml").open("a") as graph:
        graph.write("  token:\n    cmd: printenv A_TOKEN > token\n    outs: [token]\n")
    with prefect_server(study, folder) as prefect:
        study.environment |= {"PREFECT_API_URL": prefect}
        with two_nodes(study, folder, HOHONET_WORKSPACE=str(clone.folder)) as (address, _):
            study.environment |= {"A_TOKEN": "set after `ray start`"}
            output = study.run("hohonet", "run", "--ray", address, "--remote", "shelf", "--threads", 1).stdout
    assert "Traceback" not in output
    assert "leaked" not in output
    assert (study.folder / "token").read_text() == "set after `ray start`\n"
    assert list(clone.folder.glob("data/demo/store/*/*.safetensors"))
    assert not study.stale()

    alone.environment |= {"OMP_NUM_THREADS": "1"}
    alone.repro()
    assert study.scores() == alone.scores() != {}
