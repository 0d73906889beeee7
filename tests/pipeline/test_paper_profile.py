"""The paper profile at its full size. Each of these takes minutes."""

import numpy as np
import pytest
import torch

from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.models.network import parse_architecture
from hohonet.training.evaluator import evaluate
from hohonet.training.trainer import train
from hohonet_pipeline.config.study import Study
from workspace import PROJECT, Workspace

pytestmark = pytest.mark.slow

PAPER = Study(PROJECT / "params.yaml", "paper")
ARCHITECTURES = {parse_architecture(experiment.network): key for key, experiment in reversed(PAPER.experiments.items())}


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("full-size"), {}
    for dataset, panoramas, height in (("stanford2d3d", 1, 1024), ("zind", 3, 512)):
        generate(dataset, folder / dataset, Homes(homes=1, panoramas=panoramas, height=height))
        made[dataset] = prepare(dataset, Source(folder / dataset), folder / f"{dataset}-cache", [height])
    return made


@pytest.mark.parametrize("config", ARCHITECTURES, ids=ARCHITECTURES.values())
def test_each_architecture_takes_a_step_and_is_evaluated(config, caches):
    (task,) = config.tasks
    cache = caches["stanford2d3d" if task in ("depth", "semantic") else "zind"]
    recipe = PAPER.experiments[ARCHITECTURES[config]].recipe.model_copy(
        update={"steps": 1, "batch": 1, "pretrained": False}
    )
    model, _ = train(config, recipe, cache, ["all"])
    scores = evaluate(model, cache, task, ["all"])
    assert np.isfinite(np.stack(scores[{"depth": "mae", "semantic": "confusion"}.get(task, "iou_2d")])).all()


def test_given_weights_fill_their_rows_with_no_training(seeded, tmp_path):
    workspace = Workspace(tmp_path, "paper")
    generate("stanford2d3d", tmp_path / "copy", Homes(homes=7, panoramas=2, height=256))
    workspace.run("hohonet", "source", "stanford2d3d", "copy")
    for name in ("depth_resnet50", "depth_resnet50_h256", "semantic_simple_h64"):
        torch.save(seeded.checkpoint(name), tmp_path / f"local/{name}.pth")
    with workspace.params() as params:
        params["train"] = False
        params["experiments"]["depth_stanford2d3d"]["weights"] = "local/depth_resnet50.pth"
        params["experiments"]["subset_adam"]["weights"] = "local/depth_resnet50_h256.pth"
        params["experiments"]["semantic_low"]["weights"] = {"fold1": "local/semantic_simple_h64.pth"}
    workspace.repro("report@main")

    results = workspace.results("paper")
    filled = results.dropna(subset="value")
    assert set(zip(filled["table"], filled["row"], filled["dataset"], strict=True)) == {
        ("hohonet-2", "HoHoNet", "Stanford2D3D"),
        ("hohonet-3a", "HoHoNet with Adam", "Stanford2D3D"),
        ("hohonet-3b", "HoHoNet simple low RGB-D", "Stanford2D3D"),
    }
    assert filled["status"].str.contains("given weights; other count").all()
    assert filled["published"].isna().all()
    assert set(results.drop(filled.index)["status"]) <= {"not run", "no samples", "published"}
    assert {path.read_text() for path in tmp_path.glob("data/paper/runs/*.json")} == {"{}\n"}
