"""The flow and its schedule, on a real Prefect server."""

import time
from pathlib import Path

import httpx
import pytest

from servers import prefect_server, running
from workspace import Workspace, wait_until

pytestmark = pytest.mark.slow


def listed(api, kind):
    return httpx.post(f"{api}/{kind}/filter", json={}, timeout=60, trust_env=False).json()


def ended_by_schedule(api):
    time.sleep(2)
    runs = listed(api, "flow_runs")
    return [run for run in runs if run["auto_scheduled"] and run["state_type"] in ("COMPLETED", "FAILED", "CRASHED")]


def test_a_scheduled_night_runs_and_leaves_its_summary_on_the_server(tmp_path):
    workspace = Workspace(tmp_path, "small").shrink()
    Path(workspace.environment["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
    with prefect_server(workspace, tmp_path) as api:
        workspace.environment["PREFECT_API_URL"] = api
        workspace.run("hohonet", "nightly", "--accept", "--experiment", "first")
        assert "takes a cron line" in workspace.run("hohonet", "nightly", "--serve", "nightly", check=False).stdout
        with running(workspace, "hohonet", "nightly", "--serve", "* * * * *", "--seed", 1, log=tmp_path / "serve.log"):
            wait_until(lambda: ended_by_schedule(api))
        run = ended_by_schedule(api)[0]
        assert (run["name"], run["state_type"]) == ("nightly small: seed 1", "COMPLETED")
        (summary,) = (artifact for artifact in listed(api, "artifacts") if artifact["flow_run_id"] == run["id"])
        assert summary["key"] == "nightly-small"
        assert summary["data"].startswith("# Nightly, small profile: passed")
        assert "checkpoint first" in {task["name"] for task in listed(api, "task_runs")}
