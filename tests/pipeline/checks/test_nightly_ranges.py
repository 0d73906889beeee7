import math

import numpy as np
import pytest

from hohonet_pipeline.checks.nightly.findings import (
    FALSE_ALARM,
    NIGHTS,
    TRIES,
    Cells,
    Range,
    derived_seeds,
    deviations,
    prediction_interval,
    tight,
)
from hohonet_pipeline.checks.nightly.running import SEEDS

CELLS = Cells("training", "hohonet-2", "depth")


def failing_nights(years, nights, shift):
    """Of six cells whose errors are normal, and worse by `shift` standard deviations than they were."""
    rng = np.random.default_rng(0)
    accepted = rng.normal(size=(years, 1, 6, SEEDS))
    limits = accepted.mean(axis=-1) + deviations(SEEDS, 6) * accepted.std(axis=-1, ddof=1)
    return (rng.normal(shift, size=(TRIES, years, nights, 6)) > limits).all(axis=0)


def test_a_year_of_nights_has_the_stated_chance_of_a_false_alarm():
    assert failing_nights(2000, NIGHTS, 0).any(axis=(1, 2)).mean() == pytest.approx(FALSE_ALARM, abs=0.015)


def test_six_deviations_fail_nine_times_in_ten():
    assert failing_nights(2000, 1, 6).mean() > 0.9


def test_only_the_worse_side_fails():
    for higher_is_better, statuses in ((True, ["failed", "passed", "better"]), (False, ["better", "passed", "failed"])):
        allowed = prediction_interval([10, 11, 9, 10, 12, 8, 10, 10], 6, higher_is_better)
        assert [allowed.judge(value) for value in (0, 12, 20)] == statuses


def test_seeds_that_agree_leave_room_for_rounding():
    assert prediction_interval([3.0] * SEEDS, 6, False).judge(3.00001) == "passed"


@pytest.mark.parametrize(
    ("tries", "status"), [([0.5], "passed"), ([2, 3, 0.5], "passed"), ([2, 3, 4], "failed"), ([-1], "better")]
)
def test_a_noisy_cell_fails_only_in_every_try(tries, status):
    (finding,) = CELLS.hold_noisy(lambda attempt: {"mae": tries[attempt]}, {"mae": Range(0, 1, "below")})
    assert (finding.value, finding.status) == (tries[-1], status)


@pytest.mark.parametrize("values", [{}, {"mae": math.nan}, {"mae": math.inf}])
def test_what_is_not_a_number_fails(values):
    (finding,) = CELLS.hold(values, {"mae": Range(0, 1, "above")})
    assert str(finding) == "training / hohonet-2 / depth / mae: no value, allowed 0 to 1"
    assert finding.status == "failed"


def test_a_fixed_score_may_move_neither_way():
    allowed = tight({"mae": 0.5})["mae"]
    assert [allowed.judge(value) for value in (0.499, 0.5001, 0.501)] == ["failed", "passed", "failed"]


def test_a_night_repeats_no_seed_of_its_baseline():
    assert not set(derived_seeds(7, TRIES)) & set(derived_seeds(7, SEEDS, for_baseline=True))
