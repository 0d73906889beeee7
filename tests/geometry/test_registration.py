import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geometry.rooms import BOX, HIDDEN_WING, cameras, floors, noisy_signals, seen_from
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.fitting import fit_layout, trace_layout
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.registration import merge_layouts, pose_from_floor_points, register

NOISE = np.array([0.55, 0.55, np.radians(40)])


def disturb(pose, rng):
    return Pose(*(rng.uniform(-NOISE, NOISE) + np.array([pose.x, pose.y, pose.angle])))


def errors(pose, truth):
    return abs(np.degrees(sphere.wrap_angle(pose.angle - truth.angle))), np.hypot(pose.x - truth.x, pose.y - truth.y)


@given(floors, cameras, cameras, st.integers(0, 999))
def test_true_layouts_give_the_true_pose(floor, a, b, seed):
    truth = b.relative_to(a)
    pose = register(seen_from(floor, a), seen_from(floor, b), disturb(truth, np.random.default_rng(seed)))
    np.testing.assert_array_less(errors(pose, truth), (0.2, 0.02))


@pytest.mark.parametrize("fit", [fit_layout, trace_layout])
def test_predicted_layouts_around_a_corner(fit):
    rng, a, b = np.random.default_rng(0), Pose(-0.5, 0, 1), Pose(2, 3.2, -2)
    truth, found = b.relative_to(a), []
    for _ in range(12):
        views = [fit(noisy_signals(seen_from(HIDDEN_WING, camera), rng)[0]) for camera in (a, b)]
        found.append(errors(register(*views, disturb(truth, rng)), truth))
    np.testing.assert_array_less(np.median(found, axis=0), (2, 0.2))


def test_along_an_endless_corridor_the_rough_position_stands():
    corridor = np.array([(-1, -500), (-1, 500), (1, 500), (1, -500)])
    pose = register(seen_from(corridor, Pose()), seen_from(corridor, Pose(0.3, 2, 0.5)), Pose(0.7, 2.4, 0.9))
    np.testing.assert_array_less(errors(pose, Pose(0.3, 2.4, 0.5)), (0.2, 0.02))


def test_the_two_faces_of_a_partition_are_not_taken_for_one_wall():
    left, right = Layout(BOX, 2.7), Layout(BOX * [1, 2], 2.7)
    assert register(left, right, Pose(5.2, 0, 0)).x == pytest.approx(5.2, abs=0.01)


def test_the_real_homes_pairs(real_home, real_layouts):
    rng, found = np.random.default_rng(0), []
    for pair in real_home.table("pairs").itertuples():
        truth = Pose(pair.x, pair.y, pair.angle)
        found.append(errors(register(real_layouts[pair.id_a], real_layouts[pair.id_b], disturb(truth, rng)), truth))
    np.testing.assert_array_less(np.median(found, axis=0), (2, 0.1))


def test_merging_two_views_gives_the_whole_room():
    a, b = Pose(-0.5, 0, 1), Pose(3, 3.2, -2)
    merged = merge_layouts(seen_from(HIDDEN_WING, a), seen_from(HIDDEN_WING, b), b.relative_to(a))
    whole = Layout(a.inverse().apply(HIDDEN_WING), 2.7)
    assert merged.polygon.symmetric_difference(whole.polygon).area < 1e-3
    assert len(merged.floor) == 6


def test_merging_averages_the_height_and_ignores_a_view_that_is_apart():
    low, high = Layout(BOX, 2.4), Layout(BOX * 2, 3)
    assert merge_layouts(low, high, Pose()).height == pytest.approx(2.7)
    assert merge_layouts(low, high, Pose(20, 0)).polygon.equals(low.polygon)


@given(cameras, st.integers(2, 4))
def test_matching_floor_points_give_the_pose(truth, count):
    assert errors(pose_from_floor_points(truth.apply(BOX[:count]), BOX[:count]), truth) == pytest.approx(
        (0, 0), abs=1e-9
    )


@pytest.mark.parametrize(("points", "message"), [([(1, 1), (1, 1.01)], "too close"), ([(1, 1)], "two or more")])
def test_floor_points_that_fix_no_pose_are_refused(points, message):
    with pytest.raises(HohonetError, match=message):
        pose_from_floor_points(points, BOX[:2])
