"""One real `dvc repro` of the whole graph, under the smoke profile."""

import re
import shutil
import subprocess
import sys

import pytest
from mlflow import MlflowClient

from workspace import Workspace

TABLES = [f"hohonet-{name}" for name in ("1a", "1b", "1c", "2", "3a", "3b", "3c", "4")] + ["psmnet-1", "psmnet-2"]
COLUMNS = "table row dataset protocol stratum metric unit value low high n status published run_id"


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("smoke"), "smoke")
    workspace.repro()
    return workspace


def test_every_table_is_written_and_a_cell_is_either_measured_or_empty(smoke):
    results = smoke.results("smoke")
    assert list(results.columns) == COLUMNS.split()
    assert list(results["table"].unique()) == TABLES
    assert (results["status"].str.startswith("measured") == results["value"].notna()).all()
    assert set(results.dropna(subset="value")["table"]) == set(TABLES) - {"hohonet-3a"}
    assert set(results.query("table == 'hohonet-3a'")["status"]) == {"not run"}
    assert results["published"].isna().all()


def test_the_report_says_that_it_is_synthetic_and_its_links_lead_somewhere(smoke):
    report = smoke.folder / "reports/smoke"
    assert "The data is synthetic" in (report / "README.md").read_text()
    assert "0.1488" in (report / "published.md").read_text()
    assert "0.1488" not in (report / "README.md").read_text()
    links = [(page, link) for page in report.rglob("*.md") for link in re.findall(r"\]\(([^#)]+)\)", page.read_text())]
    assert len(links) > 40
    assert [link for page, link in links if not (page.parent / link).is_file()] == []


def test_each_measured_cell_names_an_mlflow_run_that_holds_its_value(smoke):
    client = MlflowClient(f"sqlite:///{smoke.folder}/tracking/mlflow.db")
    for run_id, cells in smoke.results("smoke").dropna(subset="value").groupby("run_id", dropna=False):
        logged = list(client.get_run(run_id).data.metrics.values())
        assert all(pytest.approx(value, rel=1e-5) in logged for value in cells["value"])

    (run_id,) = set(smoke.results("smoke").query("row == 'HoHoNet ResNet RGB'")["run_id"].dropna())
    run = client.get_run(run_id)
    assert len(client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run_id}'")) == 3
    assert run.data.params["model.backbone"] == "resnet18"
    assert {"commit", "data", "source_sha256"} <= run.data.tags.keys()
    assert [artifact.path for artifact in client.list_artifacts(run_id)] == ["gallery.jpg"]
    assert len(client.get_metric_history(run.data.tags["training.fold2-seed0"], "loss")) == 2


def test_a_table_is_made_from_its_scores_alone_and_loads_no_mlflow(smoke, tmp_path):
    table = "data/smoke/parts/main/hohonet-2"
    for name in ("plan", "scores/hohonet-2"):
        shutil.copytree(smoke.folder / "data/smoke" / name, tmp_path / "data/smoke" / name)
    program = "import sys; sys.modules['mlflow'] = None; from hohonet_pipeline.cli import main; main()"
    command = [sys.executable, "-c", program, "stage", "data/smoke/plan/table/hohonet-2.json"]
    subprocess.run(command, cwd=tmp_path, env=smoke.environment, check=True)
    first, again = (
        {file.name: file.read_bytes() for file in (root / table).iterdir()} for root in (smoke.folder, tmp_path)
    )
    assert first == again


def test_afterwards_nothing_is_stale_and_git_sees_no_output(smoke):
    assert smoke.repro() == set()
    untracked = smoke.run("git", "status", "--porcelain").stdout
    assert "data/" not in untracked
    assert "reports/" not in untracked
    assert "mae" in smoke.run("dvc", "metrics", "show", "data/smoke/metrics/hohonet-2.json", "--json").stdout
