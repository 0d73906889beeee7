"""Runs in a real MLflow store, and what becomes of them while a server is away."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import mlflow
import numpy as np
import pytest
from mlflow.server.security_utils import INVALID_HOST_MSG

from hohonet.errors import HohonetError
from hohonet.files import sha256
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import parse_architecture
from hohonet.training.recipe import Recipe
from hohonet_pipeline.stages.training import Training
from hohonet_pipeline.tracking import publishing
from hohonet_pipeline.tracking import tracker as tracker_module
from hohonet_pipeline.tracking.publishing import (
    KEPT,
    Entry,
    LiveRun,
    Run,
    Tracker,
    count_kept,
    publish_all,
    publish_kept,
    publish_or_keep,
)
from hohonet_pipeline.tracking.runs import PARENT
from loopback import Server
from servers import HOST, free_port, mlflow_server
from workspace import PROJECT, Workspace

SMALL = {"name": "hohonet", "backbone": "simple", "height": 32, "channels": 16, "feed_forward": 16, "latent": 8}
PICTURES = np.random.default_rng(0).integers(0, 256, (2, 64, 128, 3), np.uint8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tracking")


@pytest.fixture(autouse=True)
def _own_experiment(folder, monkeypatch, request):
    """Making a database takes seconds, so the tests share one."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    shutil.rmtree(KEPT, ignore_errors=True)


@contextmanager
def away(monkeypatch, *, silent=False):
    """A server of ours that has stopped, or one that takes a connection and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server, monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://user:hunter2@127.0.0.1:{server.getsockname()[1]}")
        if not silent:
            server.close()
        yield


def runs():
    tracker = Tracker()
    return tracker.client.search_runs([tracker.experiment])


def checkpoint(path, **settings):
    save_checkpoint(parse_architecture({"tasks": ["depth"]} | (settings or SMALL)).build(), path)
    return path


def finished(key, **fields):
    return Run(key, f"run {key}", ended=time.time(), **fields)


def test_runs_wait_with_their_files_and_are_logged_by_the_next_that_gets_through(monkeypatch, tmp_path, capsys):
    weights, page = checkpoint(tmp_path / "a.safetensors"), tmp_path / "page.md"
    page.write_text("then")
    with away(monkeypatch):
        assert publish_or_keep(finished("a"), weights) is None
        assert publish_all(2 * [Entry(finished("b"), {"in/page.md": page}, links={PARENT: "a"})]) == {}
        with pytest.raises(HohonetError, match=r"does not answer. Runs that still wait in .*: 2"):
            publish_kept()
    assert "hunter2" not in capsys.readouterr().err
    weights.unlink(), page.unlink()

    assert publish_or_keep(finished("c"))
    logged = {run.data.tags["key"]: run for run in runs()}
    assert (len(runs()), count_kept(), publish_kept()) == (3, 0, 0)
    assert logged["b"].data.tags[PARENT] == logged["a"].info.run_id
    assert mlflow.artifacts.load_text(f"{logged['b'].info.artifact_uri}/in/page.md") == "then"
    assert logged["a"].data.tags["model"].startswith("models:/")


def test_a_silent_server_holds_a_training_up_briefly_and_ever_more_rarely(monkeypatch):
    monkeypatch.setattr(tracker_module, "SECONDS_TO_ANSWER", 0.2)
    monkeypatch.setattr(publishing, "SECONDS_BETWEEN_UPDATES", 0.2)
    live = LiveRun(Run("a", "train a"))
    with away(monkeypatch, silent=True):
        time.sleep(0.2)
        start = time.monotonic()
        for step in range(1, 101):
            live({"step": step, "loss": 1 / step})
        assert (time.monotonic() - start < 5, live.pause) == (True, 0.4)
        live.run.ended = time.time()
        live.finish()
    assert publish_kept() == 1
    (run,) = runs()
    assert (run.info.status, len(Tracker().client.get_metric_history(run.info.run_id, "loss"))) == ("FINISHED", 100)


def test_several_at_once_make_each_run_once():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(publish_all, 4 * [[Entry(finished(key)) for key in "abc"]]))
    assert (len(runs()), results) == (3, 4 * results[:1])


def test_a_run_beyond_mlflows_batches_and_lengths_is_logged_whole_and_in_parts():
    curve = [{"step": step, "loss": 1.0} for step in range(1, 801)]
    params = {f"p{number}": number for number in range(150)} | {"long": "x" * 7000}
    run = Run("a", 'it\'s "quoted"', params, {"long": "x" * 9000}, {"empty": float("nan")}, curve[:700])
    run_id = publish_or_keep(run)
    run.curve, run.ended = curve, time.time()
    assert publish_or_keep(run) == run_id
    assert len(runs()[0].data.params) == 151
    assert len(Tracker().client.get_metric_history(run_id, "loss")) == 800


def test_names_that_mlflow_would_refuse_are_logged_in_its_own_alphabet():
    params, links = {"model": {"gain (dB)": 1, "x" * 300: 2}}, {"row.ehc+mhsa": "a"}
    entries = [Entry(finished("a")), Entry(Run("b", "b" * 300, params, {"a,b": "c"}, {"δ<1.25": 1.0}), links=links)]
    logged = publish_all(entries)
    run = Tracker().client.get_run(logged["b"].run_id)
    assert (run.data.params["model.gain _dB_"], run.data.metrics, len(run.info.run_name)) == ("1", {"δ_1.25": 1}, 250)
    assert (run.data.tags["row.ehc_mhsa"], run.data.tags["a_b"]) == (logged["a"].run_id, "c")


def test_a_resumed_training_ends_with_its_whole_curve():
    curve = [{"step": step, "loss": 1 / step} for step in range(1, 7)]
    for shown in (curve[:2], curve[4:5], curve):
        run_id = publish_or_keep(Run("a", "train a", curve=shown))
    assert sorted(point.step for point in Tracker().client.get_metric_history(run_id, "loss")) == [1, 2, 3, 4, 5, 6]


def test_a_deleted_run_is_made_anew_and_a_deleted_experiment_is_named(capsys):
    tracker, first = Tracker(), publish_or_keep(finished("a"))
    tracker.client.delete_run(first)
    assert publish_or_keep(finished("a")) not in (None, first)
    tracker.client.delete_experiment(tracker.experiment)
    assert publish_or_keep(finished("b")) is None
    assert "is deleted. Run `mlflow experiments restore" in capsys.readouterr().err
    tracker.client.restore_experiment(tracker.experiment)
    assert publish_kept() == 1


def test_a_run_that_mlflow_refuses_holds_no_other_up():
    assert publish_or_keep(finished("a", metrics={"loss": "no number"})) is None
    assert publish_or_keep(finished("b"))
    with pytest.raises(HohonetError, match="still wait"):
        publish_kept()


def test_a_repeated_training_with_other_weights_is_another_run(tmp_path):
    first, second = (checkpoint(tmp_path / f"{name}.safetensors") for name in "ab")
    ids = [publish_or_keep(finished("a"), weights) for weights in (first, second, first)]
    assert ids[0] == ids[2] != ids[1]
    stale = Entry(finished("b"), checkpoint=second, sha256=sha256(first))
    assert publish_all([stale])["b"].model is None


def test_a_stored_run_is_still_logged():
    shutil.copytree(PROJECT / "tests/stored/kept-run", KEPT / "stored")
    assert publish_kept() == 1
    assert (runs()[0].info.run_name, runs()[0].data.metrics["loss"]) == ("train stored seed0", 0.5)


@pytest.mark.parametrize(
    ("settings", "batch"),
    [
        (SMALL | {"tasks": ["depth", "layout"]}, PICTURES),
        (SMALL | {"tasks": ["semantic"], "input": "rgbd"}, {"image": PICTURES, "depth": np.ones((2, 64, 128), "f")}),
        ({"name": "blind", "tasks": ["semantic"], "height": 32}, PICTURES),
        (
            {"name": "psmnet", "tasks": ["two_view"], "height": 64, "view_size": 64, "width": 16},
            {"first": PICTURES, "second": PICTURES, "pose": np.array([[1, 0, 0.5], [0, 1, 0]], "f")},
        ),
    ],
)
def test_each_kind_of_model_predicts_what_its_signature_says(settings, batch, tmp_path):
    run_id = publish_or_keep(finished("a"), checkpoint(tmp_path / "a.safetensors", **settings))
    model = mlflow.pyfunc.load_model(
        Tracker().client.get_logged_model(runs()[0].outputs.model_outputs[0].model_id).artifact_location
    )
    outputs, signature = model.predict(batch), model.metadata.signature.outputs
    assert (model.metadata.run_id, list(outputs)) == (run_id, signature.input_names())
    for tensor in signature.inputs:
        found = outputs[tensor.name]
        assert (found.dtype, len(found)) == (tensor.type, 2)
        assert all(size in (-1, actual) for size, actual in zip(tensor.shape, found.shape, strict=True))


@pytest.mark.slow
def test_a_study_finishes_while_its_server_is_down_and_is_logged_once_it_is_back(monkeypatch, tmp_path):
    port = free_port()
    workspace = Workspace(tmp_path / "workspace", "demo").shrink()
    workspace.environment["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"
    workspace.repro()
    cells = workspace.results("demo").dropna(subset="value")
    assert (len(cells), cells["run_id"].str.startswith("key:").all()) == (12, True)
    assert workspace.run("hohonet", "publish", check=False).returncode == 1

    with mlflow_server(workspace, tmp_path, port):
        assert "Logged 8 kept runs" in workspace.run("hohonet", "publish").stdout
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "hohonet")
        by_key = {f"key:{run.data.tags['key']}": run for run in runs()}
        for cell in cells.itertuples():
            assert by_key[cell.run_id].data.metrics[cell.metric] == pytest.approx(cell.value, rel=1e-5)
        training = next(run for run in runs() if run.info.run_name == "train first seed0")
        assert training.info.artifact_uri.startswith("mlflow-artifacts:")
        model = mlflow.pyfunc.load_model(f"runs:/{training.info.run_id}/model")
        assert model.predict(PICTURES)["depth"].shape == (2, 32, 64)

        workspace.repro("--force", "--single-item", "table@depth", "report@main")
        assert set(workspace.results("demo")["run_id"]) == {by_key[key].info.run_id for key in cells["run_id"]}
        assert len(runs()) == 9  # the report's files have changed, so it has another run


def test_a_copied_workspace_keeps_to_its_own_artifacts(folder, tmp_path, monkeypatch):
    (tmp_path / "page.md").write_text("a table")
    before = Tracker().log(Entry(finished("before"), {"page.md": tmp_path / "page.md"})).run_id
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy"))
    after = Tracker().log(Entry(finished("after"), {"page.md": tmp_path / "page.md"})).run_id
    for run_id in (before, after):
        assert Tracker().client.get_run(run_id).info.artifact_uri.startswith((tmp_path / "copy").as_uri())
    assert not list(folder.rglob(after))


def test_a_damaged_kept_run_holds_no_other_up(capsys):
    (KEPT / "cut").mkdir(parents=True)
    (KEPT / "cut/run.json").touch()
    assert publish_or_keep(finished("a"))
    assert "cut/run.json is damaged" in capsys.readouterr().err


def test_a_training_that_is_stopped_while_it_logs_is_not_lost(synthetic_cache, tmp_path, monkeypatch):
    training = Training(
        parse_architecture(SMALL), Recipe(steps=1, pretrained=False), synthetic_cache("stanford2d3d"), ["all"], ""
    )
    monkeypatch.setattr(LiveRun, "finish", sys.exit)
    ended = []
    with pytest.raises(SystemExit):
        training.run("stopped", tmp_path / "weights.safetensors", on_record=lambda run: ended.append(bool(run.ended)))
    assert ended == [False, True]


def offered_to_git(folder):
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    listing = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=folder, text=True)
    return listing.splitlines()


def test_neither_logged_nor_kept_runs_are_offered_to_git(monkeypatch, folder, tmp_path):
    weights = checkpoint(tmp_path / "a.safetensors")
    (folder / "tracking").mkdir(exist_ok=True)
    (folder / "tracking/mine.py").touch()
    assert publish_all([Entry(finished("logged"), {weights.name: weights})])
    with away(monkeypatch):
        assert publish_or_keep(finished("kept"), weights) is None
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/tracking/mlflow.db")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "at a database's address")
    assert Tracker().log(Entry(finished("elsewhere"), {weights.name: weights}))
    assert list(folder.glob("mlruns/**/a.safetensors"))
    assert [name for name in offered_to_git(folder) if name.startswith(("tracking", "mlruns"))] == ["tracking/mine.py"]


def test_a_passing_copy_keeps_its_runs_in_the_real_workspace_and_reads_its_settings(folder, tmp_path):
    (tmp_path / "page.md").write_text("then")
    program = (
        "from pathlib import Path; from hohonet_pipeline.core import process;"
        "import hohonet_pipeline.tracking.publishing as t; process.set_up();"
        "t.keep(t.Entry(t.Run('queued', process.os.environ['MY_NAME']), {'page.md': Path('page.md')}))"
    )
    (folder / ".env").write_text("MY_NAME=From the workspace")
    environment = os.environ | {"DVC_ROOT": str(folder), "DVC_EXP_BASELINE_REV": "abc"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    shutil.rmtree(tmp_path)
    assert publish_kept() == 1
    (run,) = runs()
    assert run.info.run_name == "From the workspace"
    assert mlflow.artifacts.load_text(f"{run.info.artifact_uri}/page.md") == "then"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["--queue", "--temp"])
def test_an_experiment_in_a_passing_copy_leaves_its_runs_in_the_workspace(tmp_path, monkeypatch, way):
    workspace = Workspace(tmp_path, "demo").shrink()
    workspace.run("git", "config", "user.name", "Test")
    workspace.run("git", "config", "user.email", "test@example.invalid")
    workspace.run("git", "add", ".")
    workspace.run("git", "commit", "--message", "Start")
    workspace.run("dvc", "exp", "run", way, "--name", "longer", "-S", "templates.small.recipe.steps=3")
    if way == "--queue":
        workspace.run("dvc", "exp", "run", "--run-all")
    workspace.run("dvc", "exp", "apply", "longer")
    (answer,) = json.loads(workspace.run("hohonet", "lineage", "depth", "first", "--json").stdout)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/tracking/mlflow.db")
    client = mlflow.MlflowClient()
    cited = set(re.findall(r'"([0-9a-f]{32})"', json.dumps([answer["run"], answer["members"]])))
    logged = client.search_runs([client.get_experiment_by_name("hohonet").experiment_id])
    assert len(cited) >= 2
    assert cited <= {run.info.run_id for run in logged}
    (table,) = (run for run in logged if run.data.tags["stage"] == "table")
    assert "First" in mlflow.artifacts.load_text(f"{table.info.artifact_uri}/README.md")
    model = next(
        run.data.tags["model"]
        for run in logged
        if run.data.params.get("recipe.steps") == "3" and "model" in run.data.tags
    )
    assert mlflow.pyfunc.load_model(model).predict(PICTURES)["depth"].shape == (2, 32, 64)


@pytest.mark.slow
def test_a_server_that_refuses_its_host_name_is_explained_and_the_documented_option_mends_it(tmp_path, monkeypatch):
    look_up, port, workspace = socket.getaddrinfo, free_port(), Workspace(tmp_path, "demo")
    monkeypatch.setattr(socket, "getaddrinfo", lambda _name, *more, **named: look_up(HOST, *more, **named))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://lab.test:{port}")
    with mlflow_server(workspace, tmp_path, port), pytest.raises(HohonetError, match=r"host name.*--allowed-hosts"):
        Tracker()
    workspace.environment["MLFLOW_SERVER_ALLOWED_HOSTS"] = f"lab.test:{port},127.0.0.1:*"
    workspace.environment["MLFLOW_SERVER_CORS_ALLOWED_ORIGINS"] = f"http://lab.test:{port}"
    with mlflow_server(workspace, tmp_path, port) as address:
        assert publish_or_keep(finished("a"))
        browser = {"Host": f"lab.test:{port}", "Origin": f"http://lab.test:{port}"}
        search = f"{address}/ajax-api/2.0/mlflow/runs/search"
        assert httpx.post(search, json={"experiment_ids": ["1"]}, headers=browser, trust_env=False).json()["runs"]


def test_a_refused_host_name_is_explained(monkeypatch):
    with Server() as server:
        refusal = (403, INVALID_HOST_MSG.encode())
        monkeypatch.setattr(server.RequestHandlerClass, "do_GET", lambda handler: handler._reply(*refusal))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        with pytest.raises(HohonetError, match=r"PERMISSION_DENIED.*host name.*--allowed-hosts"):
            Tracker()
