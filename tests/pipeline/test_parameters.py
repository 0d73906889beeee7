import json
import shutil
import subprocess
import sys

import pytest
from dvc.utils.hydra import apply_overrides

from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.models.network import parse_architecture
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.fingerprints import ONLOOKERS, modules_in
from hohonet_pipeline.core.yaml_text import parse_yaml
from hohonet_pipeline.resolve.planning import Planner, write_plans
from workspace import PROJECT

PARAMS = (PROJECT / "params.yaml").read_text()
PLAIN = {"roll": "any", "flip": True, "gamma": 1, "stretch": 1, "tilt": 0}
DEPTH = PLAIN | {"gamma": 1.2}
LAYOUT = PLAIN | {"roll": "quarter", "gamma": 2, "stretch": 2}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plans(text=PARAMS, encoding="utf-8"):
        (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
        return Planner(Study()).plans()

    return plans


@pytest.fixture(scope="module")
def paper():
    return Study(PROJECT / "params.yaml", "paper")


@pytest.mark.parametrize(
    ("name", "network", "recipe", "augment"),
    [
        ("ehc_mhsa", ("resnet50", 512, "rgb", 1024, 0), ("adam", 1e-4, 4, 40, 0), DEPTH),
        ("tilt_augmented", ("resnet50", 512, "rgb", 1024, 0), ("adam", 1e-4, 4, 40, 0), DEPTH | {"tilt": 30}),
        ("resnet34", ("resnet34", 512, "rgb", 1024, 0), ("adam", 1e-4, 4, 40, 0), DEPTH),
        ("depth_matterport3d", ("resnet50", 512, "rgb", 1024, 0), ("adam", 1e-4, 4, 60, 0), DEPTH),
        ("depth_stanford2d3d", ("resnet50", 512, "rgb", 1024, 0), ("adam", 1e-4, 4, 60, 0), DEPTH),
        ("subset_adam", ("resnet50", 256, "rgb", 1024, 0), ("adam", 1e-4, 4, 60, 0), DEPTH),
        ("subset_sgd", ("resnet50", 256, "rgb", 1024, 0), ("sgd", 0.01, 8, 60, 5e-4), DEPTH),
        ("semantic_rgb", ("resnet101", 1024, "rgb", 1024, 0), ("adam", 1e-4, 4, 60, 0), PLAIN),
        ("semantic_rgbd", ("resnet101", 1024, "rgbd", 1024, 0), ("adam", 1e-4, 4, 60, 0), PLAIN),
        ("semantic_low", ("simple", 64, "rgbd", 256, 0.5), ("adam", 1e-3, 16, 300, 0), PLAIN),
        ("semantic_medium", ("simple", 256, "rgbd", 256, 0.5), ("adam", 1e-3, 16, 300, 0), PLAIN),
        ("layout_hohonet", ("resnet34", 512, "rgb", 1024, 0), ("adam", 1e-4, 4, 300, 0), LAYOUT),
    ],
)
def test_the_paper_profile_has_the_published_recipes(paper, name, network, recipe, augment):
    model, ours = parse_architecture(paper.experiments[name].network), paper.experiments[name].recipe
    assert (model.backbone, model.height, model.input, model.channels, model.dropout) == network
    assert (model.compression, model.refinement, model.basis, model.components, model.latent) == (
        "ehc",
        "mhsa",
        "idct",
        64,
        256,
    )
    assert (ours.optimiser, ours.learning_rate, ours.batch, ours.epochs, ours.weight_decay) == recipe
    assert (ours.steps, ours.warmup, ours.decay_power, ours.pretrained) == (None, 0, 0.9, True)
    assert ours.augment.model_dump() == augment
    assert (model.feed_forward, model.attention_dropout) == (2048, 0.1)


def test_the_paper_profile_expects_the_published_counts(paper):
    expected = {
        "depth_matterport3d": [7829, 2971, 2014],
        "depth_stanford2d3d": [1040, 373],
        "subset_adam": [404, 113],
        "semantic_rgb": [1040, 373, 856, 557, 930, 483],
        "layout_horizonnet": [1647, 458],
    }
    assert {name: list(paper.experiments[name].counts.values()) for name in expected} == expected
    assert paper.experiments["depth_matterport3d"].test_on == ("val", "test")


@pytest.mark.parametrize("profile", ["demo", "paper"])
def test_every_table_has_a_blind_row_and_no_two_experiments_are_the_same(profile):
    study = Study(PROJECT / "params.yaml", profile)
    blind = {key for key, experiment in study.experiments.items() if experiment.model["name"] == "blind"}
    rows = [(key, entry) for key, entry in study.experiments.items()] + [
        (r.experiment, r) for r in study.reuses.values()
    ]
    assert {(row.table, row.data) for _, row in rows} == {(row.table, row.data) for key, row in rows if key in blind}
    trainings = {
        (parse_architecture(e.network), e.recipe, e.data, e.train_on, e.folds) for e in study.experiments.values()
    }
    assert len(trainings) == len(study.experiments)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds: 1", "seed: 1", "unknown parameter 'seed'; did you mean 'seeds'"),
        ("profile: demo", "profile: Demo", "unknown profile 'Demo'; did you mean 'demo'"),
        ("optimiser: sgd", "optimizer: sgd", r"experiments.subset_sgd.recipe: .*did you mean 'optimiser'"),
        ("{refinement: none}", "{refinment: none}", r"experiments.ehc.model: .*did you mean 'refinement'"),
        ("{refinement: bilstm}", "{refinement: lstm}", "experiments.ehc_lstm.model.refinement"),
        ("backbone: resnet34}}", "backbone: resnet43}}", "unknown backbone 'resnet43'"),
        ("table: hohonet-1c", "table: hohonet-1d", "unknown table 'hohonet-1d'"),
        ("like: subset_depth", "like: subset", "unknown template 'subset'"),
        ("[miou, macc]", "[miou, acc]", "unknown metric 'acc'"),
        ("      semantic_low: {model", "      semantic_lo: {model", "profiles.demo.experiments: unknown entry"),
        ("  hc: {like", "  hc;rm: {like", "should match pattern"),
        ("\n  hohonet-1b:", "\n\thohonet-1b:", r"params.yaml, line \d+"),
        ("seeds: 1", "seeds:\xa01", "no-break spaces"),
        pytest.param(PARAMS, "", "params.yaml is empty", id="empty"),
        ("ranked_by: mae", "ranked_by: mea", "unknown metric 'mea'"),
        ("covis-high", "covis-hihg", "did you mean 'covis-high'"),
        ("row: AtlantaNet", "row: AtlantaNet, align: true", "layout_atlantanet, in hohonet-3c: alignment"),
        ("protocols: [noisy-pose]}", "protocols: [registered]}", "'registered' is for single-view models"),
        ("row: HC,", "row: EHC,", "two rows called 'EHC'"),
        ("row: HC,", "row: HC, protocols: [median],", "hc would not appear in hohonet-1a, which shows only clip-10m"),
        ("row: HC,", "row: HC, test_on: [],", "experiments.hc.test_on: .* at least 1"),
        ("row: HC,", "row: 2024-13-45,", "looks like a date"),
        ("row: HC,", "row: HC, weights: ~nobody_at_all/a.pth,", "a.pth does not exist"),
        ("galleries: [layout_hohonet]", "advantage: [layout_hohonet, layout_blind]", "compares depth maps"),
        ("timing_rounds: 15", "every: {data: zind}", "profiles.demo.every: a profile cannot change `data`"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(plan, old, new, message):
    assert old in PARAMS
    with pytest.raises(HohonetError, match=message):
        plan(PARAMS.replace(old, new))


def test_no_mapping_is_shared_so_that_dvc_changes_exactly_what_it_is_told_to(tmp_path):
    def mappings(value):
        return [value, *(inner for item in value.values() for inner in mappings(item))] if type(value) is dict else []

    found = mappings(parse_yaml(PARAMS, "params.yaml"))
    assert len(found) == len(set(map(id, found)))
    path = shutil.copy(PROJECT / "params.yaml", tmp_path)
    apply_overrides(path, ["++profiles.demo.experiments.zind_hohonet.recipe.steps=777"])
    longer = [key for key, entry in Study(tmp_path / "params.yaml").experiments.items() if entry.recipe.steps == 777]
    assert longer == ["zind_hohonet"]


def test_two_datasets_of_one_format_in_a_table_are_told_apart(plan):
    text = PARAMS.replace("blind, data: stanford2d3d_real", "blind, data: more")
    plans = plan(text.replace("\ndatasets:\n", "\ndatasets:\n  more: {format: stanford2d3d, report: real}\n"))
    (table,) = (envelope for path, envelope in plans.items() if path.match("table/real-depth.json"))
    names = {row["data"]: row["dataset"] for row in table["plan"]["rows"]}
    assert names == {"stanford2d3d_real": "Stanford2D3D (stanford2d3d_real)", "more": "Stanford2D3D (more)"}


def test_what_a_renamed_row_or_a_moved_table_left_is_removed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PROJECT / "params.yaml", tmp_path)
    kept = {"scores/hohonet-1a/hc/about.json", "scores/hohonet-1a/speed.json"}
    kept |= {"parts/main/hohonet-1a/lineage.json", "parts/main/data-zind/README.md"}
    for name in (*kept, "scores/hohonet-1a/old/about.json", "parts/quick/hohonet-1a/lineage.json"):
        write_text(tmp_path / "data/demo" / name, "{}")
    write_plans()
    root = tmp_path / "data/demo"
    assert {str(file.relative_to(root)) for file in root.rglob("*.*") if "plan" not in file.parts} == kept


def test_the_file_as_windows_saves_it_gives_the_same_plans(plan):
    clean = plan()
    assert plan(PARAMS.replace("\n", "\r\n"), "utf-8-sig") == clean
    assert plan(PARAMS, "utf-16") == clean
    with pytest.raises(HohonetError, match="not UTF-8"):
        plan(PARAMS.replace("δ", "d"), "cp1252")


def test_seeds_multiply_the_trainings_but_not_the_blind_rows(plan):
    plans = {
        path.stem: envelope
        for path, envelope in plan(PARAMS.replace("seeds: 1", "seeds: 3")).items()
        if path.parent.name == "train"
    }
    assert [len(plans[name]["plan"]["members"]) for name in ("hc", "semantic_rgb", "layout_blind")] == [3, 9, 1]


def test_a_trainings_plan_names_every_module_that_it_loads_and_no_metric(plan):
    (envelope,) = (envelope for path, envelope in plan().items() if path.match("train/layout_dulanet.json"))
    program = f"""
import json, sys
import {", ".join(modules_in(ONLOOKERS))}
onlookers = set(sys.modules)
import hohonet_pipeline.stages.train
from hohonet.models.network import parse_architecture
from hohonet.tasks.objective import make_objective
from hohonet.data.augment import Augmentation
config = parse_architecture({envelope["plan"]["model"]!r})
config.build(), make_objective(config, Augmentation())
print(json.dumps([name for name in sys.modules.keys() - onlookers if name.startswith("hohonet")]))
"""
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", program])))
    named = set(modules_in(envelope["code"]))
    assert "hohonet.training.trainer" in loaded <= named
    assert not [module for module in named if module.endswith(("metrics", "decoding", "scoring", "fitting"))]
