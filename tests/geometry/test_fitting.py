import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geometry import rooms
from geometry.rooms import cameras, floor_iou, floors, noisy_signals, perfect_signals, seen_from, star_rings, turns
from hohonet.errors import HohonetError
from hohonet.geometry.fitting import fit_layout, trace_layout
from hohonet.geometry.layout import Layout
from hohonet.geometry.manhattan import fit_manhattan
from hohonet.geometry.polygons import edge_facings, off_axis, room_yaw
from hohonet.geometry.pose import Pose

both_fits = pytest.mark.parametrize("fit", [fit_layout, fit_manhattan])


def degrees_off_axis(layout, yaw):
    return np.sort(np.degrees(np.abs(off_axis(edge_facings(layout.floor)[0], yaw))))


@given(floors, cameras, st.sampled_from([256, 1000, 2048]), st.booleans())
def test_perfect_signals_give_the_room_back(floor, camera, width, with_corners):
    truth = seen_from(floor, camera)
    boundary, corner = perfect_signals(truth, width)
    fitted = fit_layout(boundary, corner if with_corners else None)
    assert floor_iou(fitted, truth) > 0.985
    assert len(fitted.floor) <= len(truth.floor) + 1
    assert fitted.height == pytest.approx(2.7)


@given(cameras)
def test_64_columns_are_enough_for_a_box(camera):
    truth = seen_from(rooms.BOX, camera)
    assert floor_iou(fit_layout(*perfect_signals(truth, 64)), truth) > 0.99


@given(star_rings())
def test_a_room_with_no_axes_is_kept(ring):
    truth = Layout(ring, 2.7)
    assert floor_iou(fit_layout(*perfect_signals(truth)), truth) > 0.97


def test_noisy_walls_are_squared_and_the_slanted_one_is_not():
    truth, rng = seen_from(rooms.BAY, Pose(angle=0.4)), np.random.default_rng(0)
    fitted = [fit_layout(*noisy_signals(truth, rng, degrees=0.3)) for _ in range(15)]
    yaws = [room_yaw(*edge_facings(room.floor)) for room in fitted]
    slants = [degrees_off_axis(room, yaw) for room, yaw in zip(fitted, yaws, strict=True)]
    assert yaws == pytest.approx([0.4] * 15, abs=0.02)
    assert max(slant[3] for slant in slants) < 0.05
    assert np.median([len(slant) for slant in slants]) == 5
    assert np.median([slant[-1] for slant in slants]) == pytest.approx(35.8, abs=3)


def test_a_blurred_step_becomes_one_edge_that_points_at_the_camera():
    truth = seen_from(rooms.HIDDEN_WING, Pose(0.5, -0.5))
    fitted = fit_layout(*noisy_signals(truth, np.random.default_rng(0), degrees=0.3))
    (x, y), (next_x, next_y) = fitted.floor.T, np.roll(fitted.floor, -1, axis=0).T
    assert (np.abs(x * next_y - y * next_x) < 1e-9).sum() == 1
    assert floor_iou(fitted, truth) > 0.95


def test_a_useless_ceiling_does_not_spoil_the_floor():
    truth = seen_from(rooms.ELL, Pose())
    assert floor_iou(fit_layout(np.stack([np.full(512, -0.4), truth.boundary(512)[1]])), truth) > 0.98


@both_fits
@pytest.mark.parametrize("width", [64, 1024])
@pytest.mark.parametrize("kind", ["constant", "zero", "wrong sign", "pixels", "untrained", "random"])
def test_a_model_that_has_learnt_nothing_still_gives_a_valid_room(fit, width, kind):
    rng, level = np.random.default_rng(0), np.full((2, width), [[-0.5], [0.4]])
    boundary = {
        "constant": level,
        "zero": 0 * level,
        "wrong sign": -seen_from(rooms.ELL, Pose()).boundary(width),
        "pixels": 256 + 163 * level,
        "untrained": level + rng.normal(0, 0.05, level.shape),
        "random": rng.normal(size=level.shape),
    }[kind]
    for corner in (np.zeros(width), np.full(width, 0.3), rng.random(width)):
        room = fit(boundary, corner).polygon
        assert room.is_valid
        assert room.area > 0


@both_fits
@pytest.mark.parametrize(
    ("boundary", "corner", "message"),
    [
        (np.ones((64, 2)), np.ones(64), r"must be \(2, W\)"),
        (np.ones((2, 64)), np.ones(32), r"must be \(64,\)"),
        (np.full((2, 64), np.nan), np.ones(64), "boundary holds NaN"),
        (np.ones((2, 64)), np.full(64, np.inf), "corner signal holds NaN"),
    ],
)
def test_bad_signals_are_named(fit, boundary, corner, message):
    with pytest.raises(HohonetError, match=message):
        fit(boundary, corner)


@given(st.sampled_from([rooms.BOX, rooms.ELL]), turns)
def test_the_manhattan_fit_is_exact_on_a_square_room_of_known_yaw(floor, yaw):
    truth = seen_from(floor, Pose(angle=yaw))
    fitted = fit_manhattan(*perfect_signals(truth), yaw=yaw)
    assert len(fitted.floor) == len(floor)
    assert floor_iou(fitted, truth) == pytest.approx(1)
    assert fitted.height == pytest.approx(2.7)


def test_the_manhattan_fit_infers_a_hidden_wall():
    fitted = fit_manhattan(*perfect_signals(seen_from(rooms.HIDDEN_WING, Pose(-1.5, 1))))
    assert len(fitted.floor) == 6
    assert degrees_off_axis(fitted, 0).max() < 1e-6


def test_the_manhattan_fit_falls_back_to_a_box_when_peaks_are_faint():
    truth = seen_from(rooms.BOX, Pose())
    boundary, corner = perfect_signals(truth)
    assert floor_iou(fit_manhattan(boundary, 0.04 * corner), truth) == pytest.approx(1)


def test_the_real_home_from_perfect_signals(real_layouts):
    truths = [layout.at_camera_height() for layout in real_layouts.values()]
    fitted = [fit_layout(*perfect_signals(truth)) for truth in truths]
    assert np.mean(list(map(floor_iou, fitted, truths))) >= 0.97
    assert sum(len(room.floor) for room in fitted) <= 1.5 * sum(len(room.floor) for room in truths)


def test_the_real_home_under_noise_loses_at_most_a_point(real_layouts):
    rng, losses = np.random.default_rng(0), []
    for truth in [layout.at_camera_height() for layout in real_layouts.values()] * 2:
        boundary, corner = noisy_signals(truth, rng)
        losses.append(floor_iou(trace_layout(boundary), truth) - floor_iou(fit_layout(boundary, corner), truth))
    assert np.mean(losses) <= 0.01


def test_matterport_test_labels_from_perfect_signals(reference):
    rng = np.random.default_rng(0)
    truths = [
        seen_from(room.floor, Pose(angle=rng.uniform(-3, 3))) for room in rooms.matterport_test_layouts(reference)
    ]
    assert len(truths) == 458
    assert np.mean([floor_iou(fit_layout(*perfect_signals(truth)), truth) for truth in truths]) >= 0.98
