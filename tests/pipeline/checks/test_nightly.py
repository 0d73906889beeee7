"""Whole nightly runs on a tiny profile, without Prefect."""

import json
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML
from safetensors.torch import load_file

from hohonet.errors import HohonetError
from hohonet.files import exclusive, write_text
from hohonet.inference.timing import YARDSTICK
from hohonet.models.checkpoints import load_checkpoint, restore, save_checkpoint
from hohonet_pipeline.checks.nightly.checks import Checks, cpu_model
from hohonet_pipeline.checks.nightly.findings import Cells
from hohonet_pipeline.checks.nightly.records import Baseline, Fixtures, Folder, NightlyRun, summarise
from hohonet_pipeline.checks.nightly.running import Request, _replace, run_nightly, still_valid
from hohonet_pipeline.checks.nightly.setup import Stages, choose
from hohonet_pipeline.cli.results import nightly
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.resolve.planning import write_plans
from hohonet_pipeline.stages import prepare, score, train
from hohonet_pipeline.stages.runner import run_stage
from workspace import PROJECT

KEY, FOLDER, STORED = "depth_stanford2d3d", Folder("tiny"), PROJECT / "tests/stored/nightly"
SMALL = {"backbone": "simple", "height": 32, "components": 8, "channels": 32, "feed_forward": 32, "latent": 16}
TINY = {
    "like": "smoke",
    "only": [KEY],
    "datasets": {"stanford2d3d": {"heights": [32], "homes": {"homes": 7, "panoramas": 1, "height": 32}}},
    "experiments": {KEY: {"model": SMALL}},
}
PLUGIN = """
from pathlib import Path

import torch

from hohonet.models.network import Architecture, Network


class LevelConfig(Architecture):
    def build(self):
        return Level(self)


class Level(Network):
    def __init__(self, config):
        super().__init__(config)
        self.depth = torch.nn.Parameter(torch.tensor(float(Path(f"data/{config.name}.json").read_text())))

    def forward(self, x):
        return {"depth": self.depth.expand_as(x[:, :1])}
"""


def write_params(**changes):
    yaml = YAML(typ="safe")
    params = yaml.load(PROJECT / "params.yaml")
    params["profiles"]["tiny"] = TINY | changes
    yaml.dump(params | {"profile": "tiny"}, Path("params.yaml"))


@contextmanager
def edited_baseline():
    baseline = json.loads(FOLDER.baseline.read_bytes())
    yield baseline
    FOLDER.baseline.write_text(json.dumps(baseline))


def scale_weights(path):
    state = {name: value * 1.05 if value.is_floating_point() else value for name, value in load_file(path).items()}
    save_checkpoint(restore(load_checkpoint(path).config, state, path), path)


def failed_checks(run):
    return {finding.check for finding in run.failures}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("accepted")):
        write_params()
        run_nightly(Request(accept=True, seed=0, experiments=(KEY,)))
        return Path.cwd()


@pytest.fixture
def fixtures(accepted, tmp_path, monkeypatch):
    """Works in a copy of the accepted folder."""
    monkeypatch.chdir(shutil.copytree(accepted, tmp_path / "copy"))
    return FOLDER.fixtures(Baseline.read(FOLDER.baseline))


def test_unchanged_code_passes_and_leaves_the_baseline_alone(fixtures):
    before = files(FOLDER.baseline.parent)
    run = run_nightly(Request(seed=1))
    passed = {finding.check for finding in run.findings if finding.status == "passed"}
    assert (run.outcome, passed) == ("passed", {"settings", "data", "batch", "checkpoint", "training"})
    assert files(FOLDER.baseline.parent) == before
    assert sorted(path.name for path in Path().iterdir()) == ["nightly", "params.yaml"]
    assert [past.outcome for past in FOLDER.recent_runs()] == ["accepted", "passed"]
    assert "▄▄ from" in FOLDER.summary.read_text(encoding="utf-8")


def test_other_weights_fail_their_own_check_and_the_summary_names_the_cell(fixtures):
    scale_weights(fixtures.checkpoint(KEY))
    run = run_nightly(Request(seed=1))
    assert failed_checks(run) == {"checkpoint"}
    (mae,) = (finding for finding in run.failures if finding.metric == "mae (clip-10m)")
    line = f"- checkpoint / hohonet-2 / {KEY} / mae (clip-10m): {mae.value:.5g}, allowed {mae.allowed[0]:.5g} to "
    assert line in FOLDER.summary.read_text(encoding="utf-8")
    assert FOLDER.recent_runs()[-1] == run


def test_each_kind_of_change_is_named_as_such(fixtures):
    write_params(experiments={KEY: {"model": SMALL, "recipe": {"weight_decay": 0.25}}})
    with edited_baseline() as baseline:
        baseline["setup"]["datasets"]["stanford2d3d"]["homes"]["seed"] = 5
        baseline["trainings"][KEY]["training loss"] = [0.001, 0.002] * 4
    batch = dict(np.load(fixtures.batch(KEY)))
    np.savez(fixtures.batch(KEY), **batch | {"depth": batch["depth"][..., ::-1]})
    failures = {(finding.check, finding.metric): finding.note for finding in run_nightly(Request(seed=1)).failures}
    assert failures["settings", f"experiments.{KEY}.recipe.weight_decay"].endswith(" to 0.25")
    assert "synthetic data has changed" in failures["data", "image"]
    assert failures["training", "training loss"].startswith("earlier tries gave")
    assert ("batch", "depth") in failures
    assert ("batch", "input") not in failures


def test_a_check_that_breaks_fails_alone(fixtures):
    fixtures.checkpoint(KEY).write_bytes(b"cut short")
    (failure,) = run_nightly(Request(seed=1)).failures
    assert "cannot be read as a checkpoint" in failure.note


@pytest.mark.parametrize(
    ("cpu", "yardstick", "ratio", "status"),
    [
        (None, True, 1e-6, "failed"),
        (None, True, 1e6, "better"),
        ("Another", True, 1e-6, "not checked"),
        (None, False, 1e-6, "not checked"),
    ],
)
def test_speed_is_held_on_the_same_cpu_model_and_yardstick_only(fixtures, cpu, yardstick, ratio, status):
    with edited_baseline() as baseline:
        baseline["setup"]["timing_rounds"] = 5
        baseline["speeds"] = {cpu or cpu_model(): {KEY: {"training step": ratio}}}
        if not yardstick:
            del baseline["yardstick"]
    (finding,) = Checks(Baseline.read(FOLDER.baseline), FOLDER).speed(Cells("speed", "hohonet-2", KEY))
    assert finding.status == status


def test_accepting_keeps_other_cpus_speeds_while_they_hold():
    speeds = {KEY: {"training step": 1.0}}
    old = Baseline.read(STORED / "baseline.json").model_copy(update={"speeds": {"Other": speeds, cpu_model(): speeds}})
    assert not still_valid(old, old.setup, speeds)
    old = old.model_copy(update={"yardstick": YARDSTICK})
    assert "Other" in still_valid(old, old.setup, {KEY: {"training step": 1.1}})
    assert not still_valid(old, old.setup, {KEY: {"training step": 1.5}})
    assert not still_valid(old, old.setup.model_copy(update={"timing_rounds": 99}), speeds)


@pytest.mark.filterwarnings("ignore:overflow")  # of the diverged network's errors
def test_a_fault_in_each_stage_fails_its_check(fixtures, monkeypatch):
    def plant(stage, changes):
        sound = stage.run
        monkeypatch.setattr(stage, "run", lambda plan: sound(plan.model_copy(update=changes(plan))))

    plant(prepare, lambda plan: {"heights": (16,)})
    plant(train, lambda plan: {"recipe": plan.recipe.model_copy(update={"learning_rate": 0.2})})
    plant(score, lambda plan: {"test_on": ("train",)})
    failures = run_nightly(Request(seed=1)).failures
    assert {(each.check, each.metric) for each in failures} >= {
        ("data", "image"),
        ("training", "training loss"),
        ("checkpoint", "mae (clip-10m)"),
    }


def test_a_plugin_reads_the_workspaces_files_and_nothing_is_written_there(fixtures, monkeypatch):
    write_text(Path("hohonet_plugins/architectures/level.py"), PLUGIN)
    write_text(Path("data/level.json"), "40")
    monkeypatch.syspath_prepend(Path.cwd())
    write_params(experiments={KEY: {"model": {"name": "level", "height": 32}}})
    before, stages = files(Path()), Stages(choose(Study(), [KEY]), FOLDER.work)
    try:
        _, curve, _ = stages.train(KEY, fixtures.cache("stanford2d3d"), seed=0)
    finally:
        for name in [name for name in sys.modules if name.startswith("hohonet_plugins")]:
            del sys.modules[name]
    assert 35 < curve["loss"][0] < 40
    shutil.rmtree(FOLDER.work)
    assert {path: data for path, data in files(Path()).items() if path.suffix != ".pyc"} == before


def test_accepting_replaces_even_a_damaged_baseline(fixtures):
    FOLDER.baseline.write_text("{")
    with pytest.raises(HohonetError, match=r"baseline\.json cannot be read"):
        run_nightly(Request())
    run_nightly(Request(accept=True, experiments=(KEY,)))
    assert not fixtures.root.exists()
    assert FOLDER.fixtures(Baseline.read(FOLDER.baseline)).checkpoint(KEY).is_file()


def test_a_second_run_in_the_folder_is_refused(fixtures):
    with exclusive(FOLDER.lock, "a run"), pytest.raises(HohonetError, match="already running"):
        run_nightly(Request())
    assert FOLDER.summary.is_file()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no baseline.*hohonet nightly --accept"),
        ({"accept": True, "experiment": ["depth_stanford"]}, "did you mean"),
        ({"accept": True, "experiment": ["psmnet"]}, "not a network in a table of"),
        ({"experiment": [KEY]}, "goes with --accept"),
        ({"accept": True, "profile": "paper"}, "neither --accept"),
        ({"accept": True, "serve": "0 2 * * *"}, "would check nothing"),
    ],
)
def test_what_cannot_run_is_refused_at_once(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write_params()
    with pytest.raises(HohonetError, match=message):
        nightly.__wrapped__(**options)  # the command itself would take Ctrl+C over from pytest


def test_a_published_profile_scores_its_stored_checkpoints_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_params(as_published=True)
    with pytest.raises(HohonetError, match="no stored scores"):
        run_nightly(Request())
    write_plans()
    for stage in ("source/stanford2d3d", "prepare/stanford2d3d", f"train/{KEY}", f"score/{KEY}"):
        run_stage(Path(f"data/tiny/plan/{stage}.json"))
    before = files(Path("data"))
    run = run_nightly(Request())
    assert {(finding.row, finding.status) for finding in run.findings} >= {
        (KEY, "passed"),
        ("quick_depth", "not checked"),
    }
    assert run.outcome == "passed"
    assert files(Path("data")) == before

    scale_weights(Path(f"data/tiny/models/{KEY}/seed0.safetensors"))
    failures = {finding.cell for finding in run_nightly(Request()).failures}
    assert failures >= {("stored", "hohonet-2", KEY, metric) for metric in ("checkpoints", "mae (clip-10m)")}


def test_the_stored_formats_open(tmp_path):
    assert len(Baseline.read(STORED / "baseline.json").trainings[KEY]["training loss"]) == 8
    assert Fixtures(STORED).read_batch("batch")["input"].shape == (1, 3, 2, 4)
    run = NightlyRun.read(STORED / "night.json")
    assert summarise(run, []).startswith("# Nightly, tiny profile: passed")
    (tmp_path / "later.json").write_text('{"format_version": 99}')
    with pytest.raises(HohonetError, match="later release"):
        NightlyRun.read(tmp_path / "later.json")


def test_accepting_spares_the_users_copy_and_offers_nothing_to_git(fixtures):
    copy = shutil.copytree(fixtures.root, fixtures.root.with_name("before the rewrite"))
    measured = Fixtures(shutil.copytree(fixtures.root, FOLDER.work))
    _replace(FOLDER, Baseline.read(FOLDER.baseline).model_copy(update={"time": datetime.now(UTC)}), measured)
    assert (copy.exists(), fixtures.root.exists()) == (True, False)
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b"?? params.yaml\n"
