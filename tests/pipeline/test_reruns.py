"""What the real DVC reruns after each kind of change. The tests share one small study, and run in order."""

import json
import os
import re

import pytest

from workspace import Workspace

NEW_MODEL = """
import torch

from hohonet.models.network import Architecture, Network


class TinyConfig(Architecture):
    def build(self):
        return Tiny(self)


class Tiny(Network):
    def __init__(self, config):
        super().__init__(config)
        self.layer = torch.nn.Conv2d(3, 1, 1)

    def forward(self, x):
        return {"depth": self.layer(x).float()}
"""


def trainings(stages):
    return {stage.removeprefix("train@") for stage in stages if stage.startswith("train@")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("study"), "demo")
    model = {"name": "hohonet", "backbone": "resnet18", "height": 32, "channels": 16, "feed_forward": 16, "latent": 8}
    depth = {"like": "small", "data": "homes", "table": "depth"}
    homes = {"homes": 7, "panoramas": 1, "height": 32}
    with workspace.params() as params:
        params["datasets"] = {
            "homes": {
                "format": "stanford2d3d",
                "report": "main",
                "origin": "synthetic",
                "heights": [32],
                "homes": homes,
            }
        }
        params["templates"] = {"small": {"task": "depth", "model": model, "recipe": {"steps": 1, "pretrained": False}}}
        params["experiments"] = {
            "first": depth | {"row": "First"},
            "blind": depth | {"row": "Blind", "model": {"name": "blind"}},
        }
        params["tables"] = {"depth": params["tables"]["quick-depth"] | {"report": "main"}}
        params["reports"] = {"main": params["reports"]["main"]}
        params["profiles"] = {"demo": {}, "smoke": {"datasets": {"homes": {"origin": "none"}}}}
        params |= {"reuses": {}, "timed": [], "figures": []}
    assert trainings(workspace.repro()) == {"first", "blind"}
    return workspace


def test_a_second_run_does_nothing(study):
    assert study.repro() == set()
    assert "Nothing that the plans depend on has changed" in study.output


def test_a_docstring_reruns_nothing(study):
    study.edit("hohonet/errors.py", '."""', ', in other words."""  # and a comment')
    assert study.repro() == set()


def test_another_profile_and_back_trains_nothing(study):
    before = study.results("demo")
    for profile in ("smoke", "demo"):
        with study.params() as params:
            params["profile"] = profile
        ran = study.repro()
    assert ran == {"report@main"}
    assert study.results("demo").equals(before)
    assert set(study.results("smoke")["status"]) == {"not run"}


def test_a_shard_that_is_cut_short_within_dvcs_cache_is_made_again(study):
    shard = study.folder / "data/demo/cache/homes/shards/00000.npz"
    whole = shard.read_bytes()
    shard.chmod(0o644)
    os.truncate(shard, 100)
    shard.chmod(0o444)
    assert study.repro() == {"prepare@homes"}
    assert shard.read_bytes() == whole


@pytest.mark.parametrize("command", ["dvc repro --force --single-item", "hohonet run --force"])
def test_force_trains_again(study, command):
    runs = study.folder / "data/demo/runs/blind.json"
    before = json.loads(runs.read_bytes())["seed0"]["ended"]
    study.run(*command.split(), "train@blind")
    assert json.loads(runs.read_bytes())["seed0"]["started"] > before


def test_a_learning_rate_reruns_its_experiment_alone(study):
    with study.params() as params:
        params["experiments"]["first"]["recipe"] = {"learning_rate": 0.01}
    assert study.repro() == {"train@first", "score@first", "table@depth", "report@main"}


def test_another_seed_trains_only_the_new_one(study):
    with study.params() as params:
        params["seeds"] = 2
    output = study.run("dvc", "repro", "train@first").stdout
    assert ("seed0 is already trained" in output, "seed1 is already trained" in output) == (True, False)
    assert len({path.read_bytes() for path in study.folder.glob("data/demo/models/first/*")}) == 2
    with study.params() as params:
        params["seeds"] = 1


def test_a_new_model_is_one_file_and_one_entry_and_runs_alone(study):
    (study.folder / "hohonet/architectures/tiny.py").write_text(NEW_MODEL)
    with study.params() as params:
        params["experiments"]["tiny"] = params["experiments"]["blind"] | {"row": "=Tiny|<b>", "model": {"name": "tiny"}}
    assert study.repro() == {"train@tiny", "score@tiny", "table@depth", "report@main"}
    assert "'=Tiny|<b>" in set(study.results("demo")["row"])
    assert r"=Tiny\|\<b\>" in (study.folder / "reports/demo/README.md").read_text()


def test_a_metric_or_the_report_retrains_nothing(study):
    before = study.results("demo").query("metric == 'mae'")["value"]
    study.edit("hohonet/tasks/depth/metrics.py", '"mae": np.mean(error)', '"mae": 2 * np.mean(error)')
    study.edit("pipeline/hohonet_pipeline/reports/templates/report.md.jinja", "Every cell", "Each single cell")
    assert trainings(study.repro()) == set()
    assert list(study.results("demo").query("metric == 'mae'")["value"]) == pytest.approx(list(2 * before), rel=1e-4)
    assert "Each single cell" in (study.folder / "reports/demo/README.md").read_text()


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("models/columns.py", {"first"}),
        ("tasks/depth/objective.py", {"first", "blind", "tiny"}),
        ("training/trainer.py", {"first", "blind", "tiny"}),
    ],
)
def test_a_model_a_loss_or_the_trainer_makes_all_that_use_it_stale(study, file, stale):
    study.edit(f"hohonet/{file}", "\nfrom hohonet", "\nEDITED = 1\nfrom hohonet")
    study.repro("resolve")
    status = study.run("dvc", "status").stdout
    study.edit(f"hohonet/{file}", "\nEDITED = 1\n", "\n")
    assert trainings(line.removesuffix(":") for line in status.splitlines()) == stale


def test_a_stage_refuses_code_that_its_plan_does_not_name(study):
    result = study.run("hohonet", "stage", "data/demo/plan/train/first.json", check=False)
    assert result.returncode == 1
    assert "trainer.py has changed since this stage was planned" in result.stdout


@pytest.mark.slow
def test_the_command_beside_an_undertrained_row_trains_it_longer(study):
    study.repro()
    command = re.search(r"- First: `(.+)`", (study.folder / "reports/demo/README.md").read_text())[1]
    study.commit()
    study.run(*command.split())
    assert "10 steps" in (study.folder / "data/demo/parts/main/depth/README.md").read_text()
