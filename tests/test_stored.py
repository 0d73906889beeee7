"""Files that version 1 of each format wrote. Every later release must open them, so they are never made again."""

import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import torch
from mlflow import pyfunc

import hohonet
from hohonet.data.cache import Cache
from hohonet.data.class_lists import classes_of
from hohonet.geometry.polygons import iou
from hohonet.geometry.registration import merge_layouts
from hohonet.tasks.saved import SavedPredictions
from hohonet.tasks.summary import OVERALL, make_summary
from hohonet.tasks.two_view.pairs import Pair, list_pairs
from hohonet.training.evaluator import evaluate

STORED = Path(__file__).parent / "stored/version-1"


def test_a_cache_opens_whole():
    cache = Cache(STORED / "cache")
    record = cache.read(0)
    assert list(cache.index["id"]) == ["00000/0", "00000/1"]
    assert (record.image.mean(), record.depth.mean()) == pytest.approx((130.02832, 1.5725667))
    assert np.bincount(record.semantic.ravel()).argmax() == 3
    assert (len(record.layout.floor), record.layout.height) == pytest.approx((7, 2.4618826))
    assert cache.table("rejects").empty


def test_a_checkpoint_gives_the_outputs_that_it_gave(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(lzma.decompress((STORED / "model.safetensors.xz").read_bytes()))
    picture = torch.from_numpy(Cache(STORED / "cache").read(0).image).permute(2, 0, 1)[None] / 255
    with torch.no_grad():
        outputs = hohonet.load_model(tmp_path / "model.safetensors")(picture)
    then = np.load(STORED / "outputs.npz")
    assert set(outputs) == set(then)
    for name, values in outputs.items():
        np.testing.assert_allclose(values[..., ::4], then[name], atol=1e-3 * then[name].std())


def test_a_logged_model_still_finds_its_loader():
    model = pyfunc.load_model(str(STORED.parent / "logged-model-1"))
    depth = model.predict(np.zeros((2, 64, 128, 3), np.uint8))["depth"]
    assert depth.shape == (2, 32, 64)
    assert (depth == 2.5).all()


def test_scores_give_the_same_cell():
    scores = pd.read_parquet(STORED / "scores.parquet")
    estimates = make_summary(scores.attrs["task"]).estimates(scores)
    (mae,) = (estimate for estimate in estimates if (estimate.metric.name, estimate.stratum) == ("mae", OVERALL))
    assert (mae.value, mae.n) == pytest.approx((1.435486, 2))


def test_a_users_own_classes_keep_their_names_and_their_scores():
    cache, stored = Cache(STORED / "own-classes"), pd.read_parquet(STORED / "own-classes-scores.parquet")
    assert classes_of(cache) == ("wall", "rug")
    again = evaluate(SavedPredictions(STORED / "predictions", "semantic", 32, classes_of(cache)), cache, "semantic")
    for scores in (stored, again):
        estimates = make_summary(scores.attrs["task"]).estimates(scores)
        ious = {estimate.stratum: estimate.value for estimate in estimates if estimate.metric.name == "miou"}
        assert ious == pytest.approx({"wall": 200 / 3, "rug": 50, OVERALL: 175 / 3})


def test_saved_depth_and_corners_mean_the_same():
    depth, room = (
        SavedPredictions(STORED / "predictions", task, 32).read("test/a", "") for task in ("depth", "layout")
    )
    assert depth == pytest.approx(2.345)
    assert room.at_camera_height(1.4).floor == pytest.approx(
        np.array([(-2, -1.5), (-2, 2.5), (3, 2.5), (3, -1.5)]), 1e-3
    )


def test_pairs_still_join_their_panoramas_layouts():
    cache = Cache(STORED / "pairs")
    pairs = [Pair.of(item, cache.read(item.a), cache.read(item.b)) for item in list_pairs(cache, ["all"], ["layout"])]
    assert [pair.covisibility for pair in pairs] == pytest.approx([0.994141, 0.335938, 0.390625], abs=1e-6)
    for pair in pairs:
        assert iou(merge_layouts(*pair.layouts, pair.pose).polygon, shapely.Polygon(pair.joint)) > 0.999
    assert cache.table("pairs_absent").empty
