"""No training is lost or repeated unasked, and none is reused when the user asks for another."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hohonet.errors import HohonetError
from hohonet.files import sha256, write_text
from hohonet_pipeline.cli import app
from hohonet_pipeline.resolve import planning, remembering
from hohonet_pipeline.stages import training
from hohonet_pipeline.stages.reads import NOTES
from hohonet_pipeline.stages.runner import run_stage
from hohonet_pipeline.stages.store import Store
from workspace import PROJECT, Workspace

STORE = Store(Path("data/demo/store/first"))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("prepared"), "demo").shrink(steps=2)
    with workspace.params() as params:
        params["templates"]["small"]["model"]["backbone"] = "simple"
    for name in ("hohonet", "pipeline"):
        shutil.rmtree(workspace.folder / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(workspace.folder)
        CliRunner().invoke(app, ["init", "."])
        planning.write_plans()
        for stage in ("source", "prepare"):
            run_stage(Path(f"data/demo/plan/{stage}/homes.json"))
    return workspace


class Study:
    """Runs the train stage in this process, after deleting its outputs as DVC does."""

    def __init__(self, folder, monkeypatch):
        self.workspace, self.monkeypatch, self.trained = Workspace.__new__(Workspace), monkeypatch, []
        self.workspace.folder, self.stop_after = folder, None
        real_train = training.train

        def train(config, recipe, *arguments, on_point, **options):
            def listen(point):
                self.trained.append((recipe.seed, point["step"]))
                if point["step"] == self.stop_after:
                    raise KeyboardInterrupt

            return real_train(config, recipe, *arguments, on_point=listen, **options)

        monkeypatch.setattr(training, "train", train)
        monkeypatch.setenv("HOHONET_SNAPSHOT_SECONDS", "0")

    def train(self, name="first", forced=False, stop_after=None, seeds=1, **recipe):
        """The steps that were taken, each with its seed."""
        with self.workspace.params() as params:
            params["seeds"], params["experiments"][name] = seeds, params["experiments"]["first"] | {"recipe": recipe}
            params["experiments"][name]["row"] = name
        planning.write_plans()
        shutil.rmtree(f"data/demo/models/{name}", ignore_errors=True)
        Path(f"data/demo/runs/{name}.json").unlink(missing_ok=True)
        self.trained, self.stop_after = [], stop_after
        try:
            run_stage(Path(f"data/demo/plan/train/{name}.json"), time.time() if forced else None)
        except KeyboardInterrupt:
            assert stop_after
        return self.trained

    def edit_the_trainer(self):
        """As far as hashes can tell."""
        from hohonet_pipeline.core import fingerprints

        before = fingerprints.content_hash
        edited = lambda path: before(path) + "x" * (path.name == "trainer.py")  # noqa: E731
        self.monkeypatch.setattr(fingerprints, "content_hash", edited)

    def command(self, *words, answer=None):
        return CliRunner().invoke(app, words, input=answer, catch_exceptions=False).stdout

    @property
    def run(self):
        return json.loads(Path("data/demo/runs/first.json").read_bytes())["seed0"]


@pytest.fixture
def study(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared.folder, tmp_path / "study", symlinks=True))
    return Study(Path.cwd(), monkeypatch)


def test_a_trial_costs_neither_a_stopped_training_nor_a_finished_one(study):
    assert study.train() == [(0, 1), (0, 2)]
    assert study.train(steps=3, stop_after=2) == [(0, 1), (0, 2)]
    assert study.train(steps=1) == [(0, 1)]
    assert study.train(steps=3) == [(0, 3)]
    assert study.train(seeds=2) == [(1, 1), (1, 2)]
    assert study.train("renamed") == []


def test_a_pulled_training_is_not_repeated_for_another_seed(study):
    study.train()
    shutil.rmtree(STORE.folder)
    assert study.train(seeds=2) == [(1, 1), (1, 2)]


def test_force_trains_again_can_be_resumed_and_deletes_nothing(study):
    study.train()
    assert study.train(forced=True, stop_after=1) == [(0, 1)]
    assert study.train(forced=True) == [(0, 2)]
    assert len(list(STORE.folder.rglob("*.safetensors"))) == 2
    study.train(steps=3, stop_after=1)
    assert study.train(steps=3, forced=True) == [(0, 1), (0, 2), (0, 3)]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 1000)])
def test_a_lost_or_damaged_checkpoint_is_trained_again(study, damage, capsys):
    study.train()
    (checkpoint,) = STORE.folder.glob("*.safetensors")
    whole = sha256(checkpoint)
    shutil.rmtree("data/demo/models")
    damage(checkpoint)
    assert study.train() == [(0, 1), (0, 2)]
    assert "lost or damaged" in capsys.readouterr().out
    assert sha256(Path("data/demo/models/first/seed0.safetensors")) == whole


def test_keep_carries_finished_and_stopped_trainings_over_an_edit(study):
    study.train(steps=3, stop_after=2)
    study.train()
    key = study.run["key"]
    study.edit_the_trainer()
    said = "first (demo): 1 finished and 1 stopped; changed: hohonet/training/trainer.py"
    assert said in study.command("keep", "--dry-run")
    assert study.train(stop_after=1) == [(0, 1)]  # the user sees it train again, and stops it
    assert said in study.command("keep")
    assert "nothing to keep" in study.command("keep")
    assert study.train(seeds=2) == [(1, 1), (1, 2)]
    assert study.run["key"] == key
    assert study.run["tags"]["kept.1"].endswith("changed: hohonet/training/trainer.py")
    assert study.train(steps=3) == [(0, 3)]


def test_keep_does_not_reach_back_past_a_change_that_was_trained_for(study):
    study.train(steps=1)
    study.edit_the_trainer()
    study.train()
    study.edit_the_trainer()
    study.command("keep", "first")
    assert (study.train(), study.train(steps=1)) == ([], [(0, 1)])
    with pytest.raises(HohonetError, match="did you mean 'first'"):
        study.command("keep", "frist")


def test_prune_asks_and_deletes_only_what_is_unused(study):
    study.train(steps=3, stop_after=1)
    study.train(steps=1)
    study.train()
    study.train(seeds=2, stop_after=1)
    before = set(STORE.folder.iterdir())
    listed = study.command("prune", answer="n\n")
    assert ("seed0 stopped, 3 steps" in listed, "seed0 finished, 1 steps" in listed) == (True, True)
    assert set(STORE.folder.iterdir()) == before
    study.command("prune", "--yes")
    assert len(list(STORE.receipts())) == 2
    assert study.train(seeds=2) == [(1, 2)]


def test_a_run_records_what_it_was_computed_with(study, monkeypatch):
    import torch

    study.train(precision="fp32", stop_after=1)
    threads = torch.get_num_threads()
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads + 1)
    study.train(precision="fp32")
    tags = study.run["tags"]
    assert (tags["precision"], tags["threads"]) == ("float32", f"{threads}, then {threads + 1}")
    assert torch.__version__.startswith(tags["version.torch"])
    assert tags.keys() >= {"device", "version.hohonet", "version.python", "version.numpy"}


def test_settings_saved_while_they_are_planned_are_the_ones_planned(study, monkeypatch):
    write_plans, saves = planning.write_plans, [7]

    def slowly():
        written = write_plans()
        if saves:
            with study.workspace.params() as params:
                params["templates"]["small"]["recipe"]["steps"] = saves.pop()
        return written

    monkeypatch.setattr(planning, "write_plans", slowly)
    remembering.resolve()
    assert json.loads(Path("data/demo/plan/train/first.json").read_bytes())["plan"]["recipe"]["steps"] == 7
    assert remembering.plans_are_current()


def test_given_weights_are_watched_wherever_they_lie(study, tmp_path):
    study.train()
    given = Path(shutil.copy("data/demo/models/first/seed0.safetensors", tmp_path))
    with study.workspace.params() as params:
        params["experiments"]["second"]["weights"] = str(given)
    time.sleep(0.05)
    remembering.resolve()
    assert remembering.plans_are_current()
    given.write_bytes(given.read_bytes())
    assert not remembering.plans_are_current()


def test_a_clone_without_the_data_does_not_overwrite_its_report(study):
    shutil.copytree(PROJECT / "tests/stored/lineage", "reports/demo/depth")
    with study.workspace.params() as params:
        params["datasets"]["own"] = {"format": "stanford2d3d", "source": "mine", "report": "main"}
    with pytest.raises(HohonetError, match="reports/demo/depth was made from mine, which is not set here"):
        remembering.resolve()


TABLED = """
from pathlib import Path

import torch

from hohonet.models.network import Architecture, Network


class TabledConfig(Architecture):
    table: str

    def build(self):
        return Tabled(self)


class Tabled(Network):
    def __init__(self, config):
        super().__init__(config)
        self.depth = torch.nn.Parameter(torch.tensor(float(Path(f"{config.table}.txt").read_text())))

    def forward(self, x):
        return {"depth": self.depth.expand_as(x[:, :1])}
"""


def test_only_the_files_that_a_plugin_opened_for_a_training_train_it_again(study, monkeypatch, request):
    def forget_plugins():
        for name in [name for name in sys.modules if name.startswith("hohonet_plugins")]:
            del sys.modules[name]

    def train(table, **options):
        with study.workspace.params() as params:
            params["experiments"]["first"]["model"] = {"name": "tabled", "table": table}
        return study.train(**options)

    write_text(Path("hohonet_plugins/architectures/tabled.py"), TABLED)
    for table in "abcd":
        Path(f"{table}.txt").write_text("2")
    monkeypatch.syspath_prepend(Path.cwd())
    forget_plugins()
    request.addfinalizer(forget_plugins)
    assert train("a") == [(0, 1), (0, 2)]
    assert train("b", stop_after=1) == [(0, 1)]
    assert train("c") == [(0, 1), (0, 2)]
    assert (train("a"), train("b"), train("c")) == ([], [(0, 2)], [])
    Path("a.txt").write_text("3")
    assert train("a") == [(0, 1), (0, 2)]

    # A stopped training does not go on under an edited file.
    assert train("d", stop_after=1) == [(0, 1)]
    Path("d.txt").write_text("3")
    assert train("d") == [(0, 1), (0, 2)]

    # As after an upgrade, nothing is noted when it is kept.
    shutil.rmtree(NOTES)
    study.command("keep")
    assert train("d") == []
    Path("d.txt").write_text("4")
    assert train("d") == [(0, 1), (0, 2)]
