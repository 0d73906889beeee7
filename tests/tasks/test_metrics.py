import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as independent

import hohonet
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.tasks.depth.metrics import DepthSummary, score_depth
from hohonet.tasks.semantic.metrics import SemanticSummary, confusion_matrix

seeds = st.integers(0, 2**32 - 1)


def summarise(summary, rows):
    scores = pd.DataFrame([{"id": str(n), "house": str(n), "room": "", **row} for n, row in enumerate(rows)])
    return {(estimate.stratum, estimate.metric.name): estimate for estimate in summary.estimates(scores)}


@given(seeds)
def test_depth_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, prediction = rng.uniform(0, 14, (8, 16)) * (rng.random((8, 16)) > 0.3), rng.uniform(-1, 14, (8, 16))
    true, predicted = (np.clip(values[truth > 0], 0.01, 10) for values in (truth, prediction))
    expected = {
        "mre": independent.mean_absolute_percentage_error(true, predicted),
        "mae": independent.mean_absolute_error(true, predicted),
        "rmse": independent.root_mean_squared_error(true, predicted),
        "rmse_log": independent.root_mean_squared_error(np.log10(true), np.log10(predicted)),
        "log10": independent.mean_absolute_error(np.log10(true), np.log10(predicted)),
        **{f"delta_{k}": np.mean(np.abs(np.log(true / predicted)) < k * np.log(1.25)) for k in (1, 2, 3)},
    }
    assert score_depth(prediction, truth) == pytest.approx(expected)


def test_each_depth_protocol_does_what_it_says():
    truth, prediction = np.array([0, 1, 2, 4, 20.0]), np.array([9, 2, 4, 8, 40.0])
    maes = {
        name: score_depth(prediction, truth, name)["mae"] for name in ("clip-10m", "unclipped", "unifuse", "median")
    }
    assert maes == pytest.approx({"clip-10m": 7 / 4, "unclipped": 27 / 4, "unifuse": 7 / 3, "median": 0})
    assert score_depth(np.array([1.25]), np.array([1.0]))["delta_1"] == 0


def test_a_prediction_that_is_not_finite_is_an_error_and_not_a_picture_to_leave_out():
    with pytest.raises(hohonet.HohonetError, match="not finite"):
        score_depth(np.array([1, np.nan]), np.ones(2))


def test_a_picture_with_no_depth_is_left_out_of_the_mean_and_the_count():
    rows = [score_depth(np.array([2.0, 2.0]), np.array(truth)) for truth in ([1.0, 1.0], [0.0, 0.0], [5.0, 0.0])]
    mae = summarise(DepthSummary(), rows)["overall", "mae"]
    assert (mae.value, mae.n) == (2, 2)


@given(seeds)
def test_semantic_metrics_agree_with_scikit_learn_when_classes_are_absent(seed):
    rng = np.random.default_rng(seed)
    present = sorted(rng.choice(13, 5, replace=False))
    truth, prediction = rng.choice([*present, UNLABELLED], (3, 200)), rng.integers(0, 13, (3, 200))
    truth[1] = UNLABELLED
    rows = [{"confusion": confusion_matrix(*pair).ravel()} for pair in zip(prediction, truth, strict=True)]
    estimates, pixels = (
        summarise(SemanticSummary(), rows),
        (truth[truth != UNLABELLED], prediction[truth != UNLABELLED]),
    )
    ious = 100 * independent.jaccard_score(*pixels, labels=present, average=None)
    assert estimates["overall", "miou"].value == pytest.approx(ious.mean())
    recall = independent.recall_score(*pixels, labels=present, average="macro")
    assert estimates["overall", "macc"].value == pytest.approx(100 * recall)
    per_class = {name: estimates[name, "miou"].value for name in CLASSES if (name, "miou") in estimates}
    assert per_class == pytest.approx({CLASSES[number]: iou for number, iou in zip(present, ious, strict=True)})


def test_layout_scores_of_two_boxes():
    box = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1.0]])
    score = hohonet.score_layout(hohonet.Layout(box, 2.0), hohonet.Layout(box * [2, 1], 3.0))
    assert (score.iou_2d, score.iou_3d) == pytest.approx((1 / 2, 1 / 3))
    crossed = hohonet.Layout(box[[0, 2, 1, 3]], 2.0)
    assert hohonet.score_layout(crossed, hohonet.Layout(box, 2.0)).iou_2d == 0
    same = hohonet.score_layout(hohonet.Layout(box, 3.0).at_camera_height(1.2), hohonet.Layout(box, 3.0))
    assert tuple(vars(same).values()) == pytest.approx((1, 1, 0, 1), abs=1e-5)


def test_layout_scores_are_the_authors(reference):
    cases = json.loads((reference / "reference/layout_scores.json").read_text())
    assert len(cases) == 24
    for case in cases:
        score = hohonet.score_layout(*(hohonet.Layout.from_corners(case[side]) for side in ("prediction", "truth")))
        assert (score.iou_2d, score.iou_3d) == pytest.approx((case["iou_2d"], case["iou_3d"]), abs=1e-4)
        assert (score.rmse, score.delta_1) == pytest.approx((case["rmse"], case["delta_1"]), abs=5e-3)
