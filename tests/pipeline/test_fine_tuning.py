"""Fine-tuning on a folder, and scoring on it."""

import shutil
import socket

import numpy as np
import pytest
import torch

from hohonet.architectures.horizonnet.network import HorizonNetConfig
from hohonet.data.images import write_image
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import load_checkpoint, save_checkpoint
from hohonet.training.recipe import Recipe
from hohonet_pipeline.cli import training
from hohonet_pipeline.cli.own_data import evaluate, train
from hohonet_pipeline.stages.own_data import opened
from hohonet_pipeline.stages.training import Start, Training
from small import small_hohonet, small_psmnet
from workspace import Workspace

OWN = ("other", "floor", "ceiling")


@pytest.fixture(scope="module")
def rooms(synthetic_cache, tmp_path_factory):
    """Pictures and label maps of the user's three classes."""
    folder, cache = tmp_path_factory.mktemp("own") / "rooms", synthetic_cache("stanford2d3d")
    numbers = np.zeros(256, np.uint8)
    numbers[[CLASSES.index("floor"), CLASSES.index("ceiling"), UNLABELLED]] = 1, 2, UNLABELLED
    for position in range(12):
        record, split = cache.read(position), "test" if position % 4 == 0 else "train"
        write_image(folder / f"{split}/{position}.png", record.image)
        write_image(folder / f"{split}/{position}.semantic.png", numbers[record.semantic])
    (folder / "classes.txt").write_text("Other\nFloor\nCeiling\n")
    return folder


def test_a_folder_with_its_own_classes_is_learnt_and_scored(rooms, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    torch.manual_seed(0)
    start, tuned = tmp_path / "start.safetensors", tmp_path / "tuned.safetensors"
    save_checkpoint(small_hohonet(tasks=("depth", "semantic"), backbone="simple").build(), start)
    with pytest.raises(HohonetError, match="classes are other, floor, ceiling, but the model's are beam"):
        evaluate(rooms, start)

    train(rooms, tuned, init=start, change=["recipe.epochs=15"])
    said = capsys.readouterr().out
    assert "Starting afresh: heads.semantic\n" in said
    assert "will not predict depth" in said
    assert "Fine-tuning semantic on 9 samples" in said
    config = load_checkpoint(tuned).config
    assert (config.tasks, config.classes, config.class_names, config.backbone) == (("semantic",), 3, OWN, "simple")

    evaluate(rooms, tuned, out=tmp_path / "scores")
    lines = dict(line.strip().split(": ", 1) for line in capsys.readouterr().out.splitlines())
    assert [name for name in lines if name.startswith("IoU")] == [f"IoU of {name}" for name in OWN]
    assert float(lines["IoU of floor"].removesuffix("%")) > 30


def test_only_the_head_whose_classes_change_starts_afresh():
    model = small_hohonet(tasks=("depth", "semantic"), class_names=OWN, backbone="simple").build()
    assert training.reusable(model, model.config)[1] == []
    weights, fresh = training.reusable(model, model.config.model_copy(update={"class_names": OWN[::-1]}))
    assert fresh == ["heads.semantic"]
    assert set(weights) == {key for key in model.state_dict() if not key.startswith("heads.semantic")}


def test_the_tasks_are_those_with_labels_that_the_network_can_have(synthetic_cache):
    stanford, zind = synthetic_cache("stanford2d3d"), synthetic_cache("zind")
    assert training.labelled_tasks(small_hohonet("layout"), stanford, ["train"]) == ["depth", "semantic"]
    assert training.labelled_tasks(small_hohonet("semantic", input="rgbd"), stanford, ["train"]) == ["semantic"]
    assert training.labelled_tasks(small_psmnet(), zind, ["train"]) == ["two_view"]
    with pytest.raises(HohonetError, match="has layout labels"):
        training.labelled_tasks(HorizonNetConfig(), stanford, ["train"])


def test_a_training_resumes_only_under_the_same_settings_code_data_and_start(rooms, tmp_path):
    def key(folder=rooms, recipe=Recipe(), code="code", start="weights"):  # noqa: B008
        with opened(folder, 32) as cache:
            return Training(small_hohonet("semantic"), recipe, cache, ["train"], code, Start({}, start)).key

    moved = shutil.copytree(rooms, tmp_path / "moved")
    usual = key()
    assert key(moved) == usual
    shutil.copy(moved / "train/1.semantic.png", moved / "train/2.semantic.png")
    assert usual not in {key(moved), key(recipe=Recipe(batch=2)), key(code="other"), key(start="other")}


@pytest.mark.slow
def test_templates_combine_and_a_tracking_server_that_is_down_costs_nothing(rooms, tmp_path):
    workspace = Workspace(tmp_path, "smoke")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        workspace.environment["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        result = workspace.run("hohonet", "train", "semantic,modern", "--data", rooms, "--out", "new.safetensors")
    assert "its run will be logged once MLflow answers" in result.stdout
    config = load_checkpoint(tmp_path / "new.safetensors").config
    assert (config.class_names, config.sharpening) == (OWN, 48)


def test_errors_name_the_users_folder(rooms):
    with pytest.raises(HohonetError, match=f"{rooms} has no panorama in val"), opened(rooms, 32) as cache:
        cache.select(["val"])
