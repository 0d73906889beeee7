"""What the real DVC reruns after each kind of change. Each test has its own copy of one small study."""

import csv
import io
import json
import os
import re
import shlex

import pytest
from ruamel.yaml import YAML

from workspace import PROJECT, Workspace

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


PLAN = "data/demo/plan/train/first.json"
TO_THE_REPORT = ("table@depth", "log@depth", "report@main", "publish@main")


def changes(study):
    """By training, the parameters that `dvc status` says have changed."""
    status = json.loads(study.run("dvc", "status", "--json", "train").stdout)
    return {stage: next(iter(reasons[0]["changed deps"].values())) for stage, reasons in status.items()}


def trainings(stages):
    return {stage.removeprefix("train@") for stage in stages if stage.startswith("train@")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("study"), "demo").shrink(steps=1)
    with workspace.params() as params:
        del params["experiments"]["second"]
        params["templates"]["small"]["model"]["backbone"] = "simple"
        params["profiles"]["smoke"] = {"datasets": {"homes": {"origin": "none"}}}
    assert trainings(workspace.repro()) == {"first", "blind"}
    workspace.commit()
    return workspace


@pytest.fixture
def study(built, tmp_path):
    return built.copy(tmp_path / "study")


def test_a_second_run_does_nothing(built):
    assert built.repro() == set()
    assert "Nothing that the plans depend on has changed" in built.output


def test_a_docstring_reruns_nothing(study):
    study.edit("hohonet/errors.py", '."""', ', in other words."""  # and a comment')
    assert study.repro() == set()


def test_another_profile_and_back_trains_nothing(study):
    before = study.results("demo")
    for profile in ("smoke", "demo"):
        with study.params() as params:
            params["profile"] = profile
        ran = study.repro()
    assert ran == {"report@main", "publish@main"}
    assert study.results("demo").equals(before)
    assert set(study.results("smoke")["status"]) == {"not run"}


def test_a_shard_that_is_cut_short_within_dvcs_cache_is_made_again(study):
    shard = study.folder / "data/demo/cache/homes/shards/00000.npz"
    whole = shard.read_bytes()
    study.run("dvc", "checkout", "--relink", "prepare@homes")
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


def test_a_learning_rate_is_named_by_dvc_and_reruns_its_experiment_alone(study):
    with study.params() as params:
        params["experiments"]["first"]["recipe"] = {"learning_rate": 0.01}
    study.repro("resolve")
    assert changes(study) == {"train@first": {"recipe": "modified"}}
    difference = json.loads(study.run("dvc", "params", "diff", "--deps", "--json").stdout)
    assert {file: list(keys) for file, keys in difference.items()} == {PLAN: ["recipe.learning_rate"]}
    assert study.repro() == {"train@first", "score@first", *TO_THE_REPORT}
    locked = YAML(typ="safe").load(study.folder / "dvc.lock")["stages"]["train@first"]["params"][PLAN]
    assert (locked["recipe"]["learning_rate"], locked["model"]["backbone"]) == (0.01, "simple")


def test_lineage_says_that_a_training_was_kept_though_its_weights_are_the_same(study):
    study.edit("hohonet/training/trainer.py", "\nfrom hohonet", "\nEDITED = 1\nfrom hohonet")
    study.run("hohonet", "keep")
    study.repro("table@depth")
    assert study.output.count("seed0 is already trained") == 2
    assert "changed: hohonet/training/trainer.py" in study.run("hohonet", "lineage", "depth", "first").stdout


def test_a_new_model_is_one_file_and_one_entry_and_runs_alone(study):
    (study.folder / "hohonet/architectures/tiny.py").write_text(NEW_MODEL)
    with study.params() as params:
        params["experiments"]["tiny"] = params["experiments"]["blind"] | {"row": "=Tiny|<b>", "model": {"name": "tiny"}}
    assert study.repro() == {"train@tiny", "score@tiny", *TO_THE_REPORT}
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
    ("file", "stale"), [("models/columns.py", ["first"]), ("tasks/depth/objective.py", ["first", "blind"])]
)
def test_a_model_or_a_loss_makes_all_that_use_it_stale(study, file, stale):
    study.edit(f"hohonet/{file}", "\nfrom hohonet", "\nEDITED = 1\nfrom hohonet")
    refused = study.run("hohonet", "stage", PLAN, check=False)
    assert (refused.returncode, f"{file} has changed since this stage was planned" in refused.stdout) == (1, True)
    study.repro("resolve")
    assert changes(study) == {f"train@{name}": {"code_digest": "modified"} for name in stale}


@pytest.mark.slow
def test_an_experiment_is_shown_and_applied_as_the_manual_says(study):
    manual = (PROJECT / "docs/pipeline.md").read_text()
    study.run("dvc", "exp", "run", "--name", "longer", "-S", "templates.small.recipe.steps=2")
    scores = study.scores()
    study.run("git", "reset", "--hard")
    study.run("dvc", "checkout", "--force")
    (show,) = re.findall(r"^dvc exp show .*", manual, re.MULTILINE)
    header, *rows = csv.reader(io.StringIO(study.run(*shlex.split(show, comments=True), "--csv").stdout))
    assert len(header) < 20
    assert [row[header.index("templates.small.recipe.steps")] for row in rows if "longer" in row] == ["2"]
    study.run("dvc", "exp", "apply", "longer")
    assert (study.repro(), study.scores()) == (set(), scores)


@pytest.mark.slow
def test_the_command_beside_an_undertrained_row_trains_it_longer(study):
    command = re.search(r"- First: `(.+)`", (study.folder / "reports/demo/README.md").read_text())[1]
    study.run(*command.split())
    assert "10 steps" in (study.folder / "data/demo/parts/main/depth/README.md").read_text()
