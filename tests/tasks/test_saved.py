"""Which saved file is a panorama's, and which files cannot be predictions."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from hohonet import Predictor
from hohonet.data.images import read_values, write_image
from hohonet.errors import HohonetError
from hohonet.inference.batch import Batch
from hohonet.models.checkpoints import save_checkpoint
from hohonet.tasks.saved import SavedPredictions
from hohonet_pipeline.cli.own_data import evaluate
from small import small_hohonet
from sources import load, synthetic


@pytest.fixture(scope="module")
def records():
    return load("stanford2d3d", synthetic("stanford2d3d"), height=32)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for seed in range(2):
        torch.manual_seed(seed)
        save_checkpoint(small_hohonet().build(), folder / f"{seed}.safetensors")
    return [Predictor(folder / f"{seed}.safetensors", "fp32", "off") for seed in range(2)]


@pytest.fixture
def rooms(tmp_path, records):
    for name, record in zip(("train/a", "test/a", "test/a-2", "test/b"), records, strict=False):
        write_image(tmp_path / f"rooms/{name}.png", record.image.clip(40))
        write_image(tmp_path / f"rooms/{name}.depth.png", np.rint(1000 * record.depth).astype(np.uint16))
    return tmp_path / "rooms"


def predict(model, folder, out):
    pictures = sorted((file for file in folder.rglob("*.png") if "depth" not in file.name), reverse=True)
    assert all(outcome.done for outcome in Batch([model], ["depth"]).run(pictures, out))


def assert_made_by(model, rooms, out, ids=("train/a", "test/a", "test/a-2", "test/b")):
    saved = SavedPredictions(out, "depth", 32)
    saved.restrict_to(ids)
    for name in ids:
        np.testing.assert_allclose(saved.read(name, ""), model(rooms / f"{name}.png").depth, atol=6e-4)


def test_what_predict_wrote_for_split_folders_scores_as_its_model_does(models, rooms, tmp_path, capsys):
    predict(models[0], rooms, tmp_path / "out")
    assert_made_by(models[0], rooms, tmp_path / "out")
    evaluate(data=rooms, predictions=tmp_path / "out", height=32)
    assert "n = 3" in capsys.readouterr().out


def test_one_pictures_prediction_never_stands_in_for_its_namesakes(models, rooms, tmp_path):
    predict(models[0], rooms / "train", tmp_path / "out")
    with pytest.raises(HohonetError, match=r"has no test/a\.depth\.png"):
        assert_made_by(models[0], rooms, tmp_path / "out")
    predict(models[0], rooms / "test", tmp_path / "out")
    with pytest.raises(HohonetError, match="are both predictions for a;"):
        assert_made_by(models[0], rooms / "test", tmp_path / "out", ["a"])


def test_the_latest_model_is_scored_after_a_rename_or_a_correction(models, rooms, tmp_path):
    predict(models[0], rooms, out := tmp_path / "out")
    write_image(out / "b.depth.png", read_values(out / "b.depth.png") + 1)
    predict(models[1], renamed := rooms.rename(tmp_path / "renamed"), out)
    assert_made_by(models[1], renamed, out)
    assert_made_by(models[1], renamed, shutil.copytree(out, tmp_path / "copy"))


def test_labels_beside_the_predictions_are_not_scored_as_predictions(models, rooms):
    for model in models:
        predict(model, rooms / "test", rooms / "test")
    assert_made_by(models[1], rooms / "test", rooms / "test", ["a", "a-2", "b"])


def test_a_pixel_with_no_class_takes_the_nearest(tmp_path):
    classes = np.arange(64, dtype=np.uint8)[None].repeat(32, axis=0) // 8
    write_image(tmp_path / "a.semantic.png", np.where(np.arange(32)[:, None] < 9, 255, classes).astype(np.uint8))
    assert np.array_equal(SavedPredictions(tmp_path, "semantic", 32).read("a", ""), classes)


@pytest.mark.parametrize(
    ("task", "values", "cause"),
    [
        ("depth", np.zeros((32, 64), np.uint16), "is 0 everywhere"),
        ("depth", np.full((1, 2), 2000, np.uint16), "is 2x1, which is too small"),
        ("semantic", np.full((32, 64), 255, np.uint8), "is 255 everywhere"),
        ("semantic", np.full((32, 64), 13, np.uint8), "from 0 to 12, or 255"),
    ],
)
def test_a_file_that_predicts_nothing_is_refused(tmp_path, task, values, cause):
    write_image(tmp_path / f"a.{task}.png", values)
    with pytest.raises(HohonetError, match=cause):
        SavedPredictions(tmp_path, task, 32).read("a", "")


def test_good_depth_in_another_unit_is_refused_and_poor_depth_is_not(tmp_path, records):
    def check(make, protocol="clip-10m"):
        for record in records:
            write_image(tmp_path / f"{record.id}.depth.png", make(record.depth).clip(1, 65535).astype(np.uint16))
        SavedPredictions(tmp_path, "depth", 32).check_against(records, [protocol])

    noise = np.random.default_rng(0).lognormal(0, 0.1, (32, 64))
    for unit in (100, 512, 4000):
        with pytest.raises(HohonetError, match=f"implausible.* units of 1/{str(unit)[0]}"):
            check(lambda depth, unit=unit: 1.02 * unit * depth * noise)
    check(lambda depth: 512 * depth, "median")
    check(lambda depth: 1300 * depth * noise)
    check(lambda depth: 300 * noise)


def test_good_corners_of_another_picture_size_are_refused_and_poor_corners_are_not(tmp_path):
    records, random = load("zind", synthetic("zind"), height=32), np.random.default_rng(0)

    def check(height, size):
        for number, record in enumerate(records):
            room = replace(record.layout, floor=record.layout.floor * size * random.uniform(0.95, 1.05, 2))
            np.savetxt(tmp_path / f"{number}.layout.txt", room.to_corners(height))
        numbered = [replace(record, id=str(number)) for number, record in enumerate(records)]
        SavedPredictions(tmp_path, "layout", 32).check_against(numbered, [])

    with pytest.raises(HohonetError, match=r"implausible.* about 960x480"):
        check(480, 1)
    for size in (0.5, 0.8, 1, 1.3, 2):
        check(512, size)
