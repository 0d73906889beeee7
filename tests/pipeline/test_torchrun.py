"""One training on two processes, which talk through gloo on loopback."""

import json
import subprocess
import time

import psutil
import pytest
import torch
from mlflow import MlflowClient

from hohonet import ranks
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import load_checkpoint, save_checkpoint
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from hohonet_pipeline.core.orphans import is_alive
from hohonet_pipeline.stages import train as stage
from hohonet_pipeline.stages.train import LOOPBACK
from small import small_hohonet
from workspace import Workspace

TORCHRUN = ("torchrun", *LOOPBACK, "--nproc-per-node=2", "--no-python")
CONFIG = small_hohonet(tasks=("depth", "semantic"), backbone="simple", attention_dropout=0)
# With SGD a wrongly weighted gradient shows in the weights. Adam would scale it away.
RECIPE = Recipe(
    steps=3,
    optimiser="sgd",
    learning_rate=0.01,
    average=0.5,
    freeze_statistics=True,
    precision="fp32",
    pretrained=False,
    augment={"roll": "any", "gamma": 1.5, "tilt": 40},
)


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path, "demo")
    workspace.environment |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return workspace


def write_plan(workspace, cache, recipe):
    places = {"store": "store", "models": "models", "curves": "curves.csv", "runs": "runs.json"}
    plan = {"name": "both", "model": CONFIG.model_dump(), "recipe": recipe.model_dump(), "members": [{}]}
    plan |= {"train_on": ["train"], "cache": str(cache.folder), **places}
    (workspace.folder / "plan.json").write_text(json.dumps({"stage": stage.__name__, "plan": plan, "code": {}}))


def assert_as_one_process(path, curve, recipe, cache, **start):
    alone, expected = train(CONFIG, recipe, cache, **start)
    torch.testing.assert_close(load_checkpoint(path).state_dict(), alone.state_dict(), rtol=1e-5, atol=2e-6)
    assert curve == pytest.approx([point["loss"] for point in expected], rel=1e-5)


def stage_curve(workspace):
    return [point["loss"] for point in json.loads((workspace.folder / "runs.json").read_bytes())["seed0"]["curve"]]


def test_a_batch_that_does_not_divide_names_the_numbers_that_do():
    assert ranks.share(6, 3) == 2
    with pytest.raises(HohonetError, match="a batch of 6 does not divide among 4 processes; use one of 1, 2, 3, 6,"):
        ranks.share(6, 4)


def test_two_processes_match_one_and_log_one_run(workspace, synthetic_cache):
    cache, start = synthetic_cache("stanford2d3d"), CONFIG.build()
    save_checkpoint(start, workspace.folder / "start.safetensors")
    with workspace.params() as params:
        params["templates"]["exact"] = {"recipe": RECIPE.model_dump()}
    command = ("hohonet", "train", "exact", "--init", "start.safetensors", "--data", cache.folder, "--device", "cpu")
    output = workspace.run(*TORCHRUN, *command, "--out", "two.safetensors").stdout
    assert output.count("Wrote two.safetensors") == 1

    client = MlflowClient(f"sqlite:///{workspace.folder}/tracking/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("hohonet").experiment_id])
    curve = [
        metric.value for metric in sorted(client.get_metric_history(run.info.run_id, "loss"), key=lambda m: m.step)
    ]
    assert_as_one_process(workspace.folder / "two.safetensors", curve, RECIPE, cache, initial=start.state_dict())


@pytest.mark.slow
def test_a_stage_runs_under_the_users_own_torchrun(workspace, synthetic_cache):
    cache = synthetic_cache("stanford2d3d")
    write_plan(workspace, cache, RECIPE)
    workspace.run(*TORCHRUN, "hohonet", "stage", "plan.json")
    assert_as_one_process(workspace.folder / "models/seed0.safetensors", stage_curve(workspace), RECIPE, cache)


@pytest.mark.slow
def test_a_stage_starts_its_own_processes_which_end_with_it_and_resume(workspace, synthetic_cache):
    cache, recipe = synthetic_cache("stanford2d3d"), RECIPE.model_copy(update={"steps": 12, "learning_rate": 1e-3})
    write_plan(workspace, cache, recipe)
    workspace.environment |= {"HOHONET_TRAIN_PROCESSES": "2", "HOHONET_SNAPSHOT_SECONDS": "0"}
    command = ["hohonet", "stage", "plan.json"]
    with subprocess.Popen(command, cwd=workspace.folder, env=workspace.environment) as launcher:
        while not any(workspace.folder.glob("store/.????????????????.resume")):
            assert launcher.poll() is None
            time.sleep(0.02)
        family = psutil.Process(launcher.pid).children(recursive=True)
        launcher.kill()
    assert len(family) == 3
    deadline = time.monotonic() + 30
    while any(map(is_alive, family)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not (workspace.folder / "runs.json").exists()

    assert workspace.run(*command).stdout.count("Going on from step") == 1
    assert_as_one_process(workspace.folder / "models/seed0.safetensors", stage_curve(workspace), recipe, cache)
    workspace.environment["HOHONET_TRAIN_PROCESSES"] = "3"
    assert "already trained" in workspace.run(*command).stdout


@pytest.mark.slow
def test_an_error_in_the_processes_is_a_message(workspace, synthetic_cache):
    write_plan(workspace, synthetic_cache("stanford2d3d"), RECIPE.model_copy(update={"learning_rate": 1e30}))
    workspace.environment["HOHONET_TRAIN_PROCESSES"] = "2"
    result = workspace.run("hohonet", "stage", "plan.json", check=False)
    assert (result.returncode, "Traceback" in result.stdout) == (1, False)
    assert "Lower the learning rate" in result.stdout
