"""One small study with every kind of row, through the real DVC and MLflow: at home, and in a teammate's clone."""

import json
import os
import shlex
import shutil
import sys
from types import SimpleNamespace

import cv2
import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from typer.testing import CliRunner

from hohonet.data.cache import Cache
from hohonet.data.prepare import prepare
from hohonet.data.source import SYNTHETIC_MARKER, Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import parse_architecture
from hohonet_pipeline.cli import app
from workspace import PROJECT, Workspace

# One process for all the stages takes a fifth of the time of `dvc repro`.
BUILD = """
from pathlib import Path
from hohonet_pipeline.stages.runner import run_stage
from hohonet_pipeline.resolve.planning import write_plans
write_plans()
for stage in ("source", "prepare", "describe", "train", "score", "speed", "table", "log", "report", "publish"):
    for plan in sorted(Path("data/demo/plan", stage).glob("*.json")):
        run_stage(plan)
"""
WHOLE = "reports/demo.private"
COMMIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--message=work")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    workspace = Workspace(tmp_path_factory.mktemp("home"), "demo").shrink(steps=1)
    workspace.data, workspace.remote = outside / "secret-place", outside / "remote"
    generate("stanford2d3d", workspace.data, Homes(homes=7, panoramas=1, height=32, seed=5), workers=1)
    (workspace.data / SYNTHETIC_MARKER).unlink()
    with workspace.params() as params:
        params["datasets"]["own"] = {"format": "stanford2d3d", "source": "mine", "report": "main", "heights": [32]}
        row = {"like": "small", "data": "own", "table": "depth"}
        params["experiments"] = {
            "first": row | {"row": "LED²", "data": "homes", "folds": ["fold1", "fold2"]},
            "second": row | {"row": "=Second"},
            "theirs": row | {"row": "Theirs", "weights": "given/theirs.safetensors"},
            "saved": row | {"row": "Saved", "predictions": "given/saved"},
        }
        params["reuses"] = {"again": {"experiment": "first", "data": "own", "table": "depth"}}
        params |= {"timed": ["depth"], "profiles": {"demo": {"timing_rounds": 1}}}
    workspace.edit("dvc.yaml", "      - local\n", "      - local\n      - given\n")
    given = workspace.folder / "given"
    network = parse_architecture(params["templates"]["small"]["model"] | {"tasks": ["depth"]}).build()
    save_checkpoint(network, given / "theirs.safetensors")
    (given / "saved").mkdir()
    for name in prepare("stanford2d3d", Source(workspace.data), outside / "cache", [32], workers=1).index["id"]:
        cv2.imwrite(str(given / f"saved/{name.replace('/', '_')}.depth.png"), np.full((32, 64), 2000, np.uint16))

    workspace.run("hohonet", "source", "mine", workspace.data)
    with (workspace.folder / ".dvc/config").open("a") as config:
        config.write(f"['remote \"team\"']\n    url = {workspace.remote}\n")
    workspace.run("git", "add", ".", ":!given")
    workspace.run(*COMMIT)
    workspace.run(sys.executable, "-c", BUILD)
    workspace.run("dvc", "add", "given")
    workspace.run("dvc", "commit", "--force")
    workspace.run("git", "add", "--force", WHOLE)  # this team may share what it made from its data
    workspace.commit()
    workspace.run("dvc", "push", "--remote", "team")
    return workspace


def cloned(home, folder):
    home.run("git", "clone", "--quiet", ".", folder)
    return home.moved_to(folder)


@pytest.fixture
def changed(home, tmp_path):
    """A copy of `home` that a test may change, with its own copy of the dataset."""
    workspace = home.copy(tmp_path / "home")
    workspace.data = shutil.copytree(home.data, tmp_path / "secret-copy")
    workspace.run("hohonet", "source", "mine", workspace.data)
    assert workspace.repro() == {"source@own"}
    return workspace


@pytest.fixture
def clone(home, tmp_path):
    workspace = cloned(home, tmp_path / "clone")
    workspace.run("dvc", "pull", "--remote", "team")
    return workspace


@pytest.fixture
def lineage(monkeypatch):
    def ask(workspace, *arguments, as_json=True):
        monkeypatch.chdir(workspace.folder)
        line = ["lineage", *arguments, *["--json"] * as_json]
        output = CliRunner().invoke(app, line, catch_exceptions=False).stdout
        return json.loads(output) if as_json else output

    return ask


@pytest.fixture
def client(home, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home.folder}/tracking/mlflow.db")
    return MlflowClient()


def run_named(client, name):
    (run,) = client.search_runs([client.get_experiment_by_name("hohonet").experiment_id], f"run_name = '{name}'")
    return run


def test_every_measured_cell_is_traced_in_a_clone_with_no_data_or_store(home, clone, lineage):
    assert not [name for name in ("data/demo/raw", "tracking") if (clone.folder / name).exists()]
    cells = home.results("demo.private").dropna(subset="value")
    assert (len(cells), set(cells["metric"]) > {"fps", "mae"}) == (28, True)
    for cell in cells.itertuples():
        options = ["--dataset", cell.dataset, "--protocol", cell.protocol, "--metric", cell.metric]
        (found,) = lineage(clone, cell.table, cell.row, *options)
        assert [entry["value"] for entry in found["cells"]] == [cell.value]
        assert (found["run"]["id"], found["stale"], found["not_pulled"]) == (cell.run_id, [], [])
        assert found["not_checked"] == []


def test_a_number_leads_to_its_checkpoints_commit_and_data(home, lineage):
    own, reused = lineage(home, "DEPTH", "led2")
    assert [own["key"], reused["key"]] == ["first", "again"]
    assert [member["name"] for member in reused["members"]] == ["fold1-seed0", "fold2-seed0"]
    assert reused["members"] == own["members"]
    assert reused["members"][0]["commit"] == home.run("git", "rev-parse", "HEAD~").stdout.strip()
    assert reused["parameters"]["recipe"]["steps"] == 1
    for use, key in (("trained_on", "homes"), ("scored_on", "own")):
        manifest = json.loads((home.folder / f"data/demo/sources/{key}.json").read_bytes())
        assert reused[use]["source"]["sha256"] == manifest["sha256"]
        assert reused[use]["cache"]["content"] == Cache(home.folder / f"data/demo/cache/{key}").description["content"]
    for key in ("again", "theirs", "saved"):
        assert "state       up to date" in lineage(home, "depth", key, as_json=False)


def test_lineage_says_which_of_the_recorded_versions_and_settings_are_not_todays(home, lineage, tmp_path):
    clone = cloned(home, tmp_path)
    shutil.copytree(home.folder / "data/demo/parts", tmp_path / "data/demo/parts")
    (found,) = lineage(clone, "depth", "second")
    trained, threads = found["members"][0]["environment"], found["environment"]["threads"]
    assert (found["differs"], found["environment"]["precision"]) == ([], "float32")
    for record in tmp_path.rglob("lineage.json"):
        text = record.read_text().replace(f'"version.pillow": "{trained["version.pillow"]}"', '"version.pillow": "9"')
        record.unlink()
        record.write_text(text.replace(f'"threads": "{threads}"', '"threads": "99"'))
    assert lineage(clone, "depth", "second")[0]["differs"] == [
        f"pillow 9, now {trained['version.pillow']} (prepare own, train seed0, score)",
        f"threads 99, now {threads} (train seed0, score)",
    ]


def test_lineage_loads_neither_torch_nor_mlflow(home):
    imports = home.run(sys.executable, "-X", "importtime", shutil.which("hohonet", path=home.environment["PATH"]),
                       "lineage", "depth", "first").stdout  # fmt: skip
    assert "hohonet_pipeline.checks.lineage.answer" in imports
    assert not [line for line in imports.splitlines() if line.endswith((" torch", " mlflow", " pandas"))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dept", "first"], "did you mean 'depth'"),
        (["depth", "frist"], "did you mean 'first'"),
        (["depth", "first", "--metric", "iou"], "unknown metric 'iou'; use one of delta_1, fps, mae"),
        (["depth", "first", "--profile", "paper"], "no table of the paper profile"),
        (["depth", "LED2", "--remake"], "name the one to remake: first or again"),
    ],
)
def test_a_mistake_is_named(home, lineage, arguments, message):
    with pytest.raises(HohonetError, match=message):
        lineage(home, *arguments)


def test_a_stored_record_is_still_read(lineage, tmp_path):
    shutil.copytree(PROJECT / "tests/stored/lineage", tmp_path / "reports/demo/depth")
    (found,) = lineage(SimpleNamespace(folder=tmp_path), "depth", "Theirs", "--profile", "demo", "--metric", "mae")
    assert (found["kind"], found["cells"][0]["status"]) == ("weights", "measured; given weights")


def test_the_report_in_git_answers_before_anything_is_pulled(home, lineage, tmp_path):
    (found,) = lineage(cloned(home, tmp_path), "depth", "second")
    assert found["members"][0]["sha256"] == lineage(home, "depth", "second")[0]["members"][0]["sha256"]
    assert len(found["not_pulled"]) == 5
    assert found["not_checked"] == ["the code, since the plans are absent; `dvc repro resolve` writes them"]


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("data/demo/models/second/seed0.safetensors", "seed0.safetensors is not the one that gave these numbers"),
        ("data/demo/plan/score/second.json", "score@second: its settings, code or data have changed"),
        ("params.yaml", "params.yaml has changed"),
        ("hohonet/tasks/depth/objective.py", "train@second: hohonet/tasks/depth/objective.py has changed"),
    ],
)
def test_what_is_stale_is_said_to_be(home, tmp_path, file, reason):
    path = home.folder / file
    original = path.rename(tmp_path / "original")
    path.write_bytes(original.read_bytes() + (b"EDITED = 1\n" if path.suffix == ".py" else b"\n"))
    try:
        assert reason in home.run("hohonet", "lineage", "depth", "second").stdout
    finally:
        original.replace(path)


def test_runs_have_their_datasets_and_the_report_has_a_run(client):
    training, row = run_named(client, "train first fold2-seed0"), run_named(client, "depth again: LED²")
    inputs = [(data.dataset.name, data.tags[0].value) for run in (training, row) for data in run.inputs.dataset_inputs]
    assert inputs == [("Synthetic Stanford2D3D", "training"), ("Stanford2D3D", "evaluation")]
    assert row.data.tags["training.fold2-seed0"] == training.info.run_id
    report = run_named(client, "report demo")
    assert report.data.tags["table.depth"] == run_named(client, "table depth").info.run_id
    assert {"README.md", "results.csv"} < {artifact.path for artifact in client.list_artifacts(report.info.run_id)}


@pytest.mark.parametrize("key", ["second", "theirs"])
def test_a_model_loaded_through_mlflow_gives_its_rows_score(home, client, lineage, key):
    run = lineage(home, "depth", key)[0]["members"][0]["run"]
    model = mlflow.pyfunc.load_model(run["model"] if key == "theirs" else f"runs:/{run['id']}/model")
    cache, scores = Cache(home.folder / "data/demo/cache/own"), f"data/demo/scores/depth/{key}/scores.parquet"
    record = cache.read(cache.select(["test"])[0])
    (depth,) = model.predict(record.image[None])["depth"]
    error = np.abs(depth.clip(0.01, 10) - record.depth.clip(0.01, 10))[record.depth > 0].mean()
    assert error == pytest.approx(pd.read_parquet(home.folder / scores).set_index("id")["mae"][record.id], rel=1e-4)


def test_the_clone_rebuilds_the_report_without_the_data(home, clone, lineage):
    shutil.rmtree(clone.folder / WHOLE)
    assert clone.repro() == {"source@own", "report@main"}
    assert clone.results("demo.private").equals(home.results("demo.private"))
    assert [lineage(clone, "depth", "again")[0][verdict] for verdict in ("stale", "not_checked")] == [[], []]


def test_moving_a_dataset_reruns_nothing_and_its_path_reaches_no_output(changed):
    changed.data = changed.data.rename(changed.data.with_name("secret-shelf"))
    changed.run("hohonet", "source", "mine", changed.data)
    assert changed.repro() == set()
    outputs = [path for folder in ("data/demo", "reports", "tracking") for path in (changed.folder / folder).rglob("*")]
    files = [
        path for path in [changed.folder / "dvc.lock", *outputs] if path.is_file() and path.suffix != ".safetensors"
    ]
    assert not [path for path in files if b"secret-" in path.read_bytes()]
    assert not [path for path in files if path.name == "MLmodel" and str(changed.folder) in path.read_text()]


def test_an_experiment_changes_a_metric_and_its_curve_is_plotted(changed):
    changed.run("dvc", "exp", "run", "table@depth", "-S", "+experiments.saved.test_on=[train]")
    cells = json.loads(changed.run("dvc", "metrics", "diff", "--json").stdout)["data/demo/metrics/depth.json"]
    assert {name.partition(".")[0] for name in cells} == {"Stanford2D3D: Saved"}
    changed.run("dvc", "plots", "show", "data/demo/curves/first.csv")
    assert '"member": "fold2-seed0"' in (changed.folder / "dvc_plots/index.html").read_text()


@pytest.mark.slow
def test_the_printed_command_trains_and_scores_anew_in_the_clone(home, clone, lineage):
    (before,) = lineage(clone, "depth", "second")
    for _ in range(2):  # the second time there is a training in the store
        output = clone.run(*shlex.split(before["remake"])).stdout
        assert "already trained" not in output
        assert all(f"Running stage '{stage}':\n>" in output for stage in ("train@second", "score@second"))
        assert output.count(", as before") == 4
    assert "prepare@own':\n>" not in output
    (after,) = lineage(clone, "depth", "second")
    assert (after["stale"], after["members"][0]["sha256"]) == ([], before["members"][0]["sha256"])


@pytest.mark.slow
def test_results_pulled_after_planning_or_without_their_manifest_are_not_overwritten(home, tmp_path):
    late = cloned(home, tmp_path)
    late.run("dvc", "pull", "--remote", "team", "given")
    assert "would be overwritten" in late.run("hohonet", "repro", check=False).stdout  # the report from git
    shutil.rmtree(late.folder / WHOLE)
    late.repro("resolve")
    late.run("dvc", "pull", "--remote", "team")
    scores = late.scores()
    for targets in (["--single-item", "source@own"], ["resolve"]):  # the first deletes the manifest
        assert "would be overwritten" in late.run("dvc", "repro", *targets, check=False).stdout
    late.run("dvc", "pull", "--remote", "team", "source@own")
    assert late.repro() <= {"source@own", "report@main", "publish@main"}
    assert late.scores() == scores


@pytest.mark.slow
def test_an_edited_copy_and_edited_weights_are_noticed(changed, lineage):
    picture = next(changed.data.rglob("*rgb.png"))
    os.utime(picture, (1, 1))
    assert "files or settings of mine have changed" in lineage(changed, "depth", "second", as_json=False)
    assert changed.repro("prepare@own") == {"source@own"}

    cv2.imwrite(str(picture), 255 - cv2.imread(str(picture)))
    weights = changed.folder / "given/theirs.safetensors"
    weights.unlink()
    shutil.copyfile(changed.folder / "data/demo/models/second/seed0.safetensors", weights)
    assert "given/theirs.safetensors has changed" in lineage(changed, "depth", "theirs", as_json=False)
    assert changed.repro("train@theirs") == {"source@own", "prepare@own", "train@theirs"}
