import numpy as np
import pandas as pd
import pytest

from hohonet.tasks.summary import Metric, Summary, compare


class Errors(Summary):
    metrics = (Metric("error", "Error"),)


def estimate(errors, stratum="overall", **columns):
    """`errors` is (houses, panoramas)."""
    house = np.repeat(np.arange(len(errors)), errors.shape[1])
    scores = pd.DataFrame({"id": np.arange(errors.size), "house": house, "room": "", "error": errors.ravel()} | columns)
    return next(found for found in Errors().estimates(scores) if found.stratum == stratum)


@pytest.mark.parametrize("houses", [8, 30])
def test_intervals_cover_the_truth_although_a_houses_panoramas_are_alike(houses):
    rng = np.random.default_rng(0)
    intervals = [
        estimate(rng.normal(10, 1, (houses, 1)) + rng.normal(0, 0.1, (houses, 5))).interval for _ in range(300)
    ]
    assert 0.92 <= np.mean([low < 10 < high for low, high in intervals]) <= 0.98


def test_one_place_gives_no_interval():
    assert np.isnan(estimate(np.arange(5.0)[None]).interval).all()


def test_an_interval_stays_within_what_the_metric_can_be():
    assert estimate(np.array([[0.0], [0.1], [9.0]])).interval[0] == 0


def test_pairing_finds_a_small_gain_among_houses_that_differ_widely():
    errors = np.random.default_rng(0).normal(5, 2, (20, 3))
    good, bad = estimate(errors), estimate(errors + 0.01)
    assert good.interval[1] > bad.interval[0]
    assert compare(good, bad).gain == pytest.approx(0.01)
    assert compare(good, bad).better
    assert compare(bad, good).worse
    assert compare(good, good).p == 1
    assert compare(good, estimate(errors[:10])) is None


def test_folds_count_equally_whatever_their_size():
    errors, fold = np.array([[1.0], [1.0], [1.0], [3.0]]), ["fold1"] * 3 + ["fold2"]
    assert (estimate(errors, fold=fold).value, estimate(errors, "fold2", fold=fold).value) == (2, 3)


def test_seeds_that_disagree_widen_the_interval_and_do_not_add_to_the_count():
    errors = np.tile([4.0, 5.0, 6.0], (10, 1))
    found = estimate(errors, seed=[0, 1, 2] * 10)
    assert (found.value, found.n, found.seeds) == (5, 10, 3)
    assert found.interval == pytest.approx((5 - 2.48, 5 + 2.48), abs=0.5)  # Student's t with two degrees of freedom
