from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hohonet.data.images import read_panorama
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import Lines, TooFewLines, _propose, estimate_alignment, estimate_levelling, find_lines
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.geometry.sphere import longitude_of
from sources import degrees_between, load, scan, synthetic


def tilted(degrees, towards, yaw=0.0):
    return orientation(yaw) @ cv2.Rodrigues(np.radians(degrees) * np.array([np.cos(towards), np.sin(towards), 0]))[0]


def axes_of(layout):
    """Upright axes along the direction that most of the walls' length shares."""
    walls = np.roll(layout.floor, -1, axis=0) - layout.floor
    angles = longitude_of(walls)
    return orientation(angles[((np.cos(4 * (angles[:, None] - angles)) > 0.999) @ np.hypot(*walls.T)).argmax()])


@cache
def rooms():
    return load("zind", synthetic("zind", 128), height=128)


@settings(max_examples=24)
@given(st.integers(0, 7), st.floats(0, 44), st.floats(0, 6.3), st.floats(0, 6.3))
def test_a_small_furnished_room_comes_back_from_any_tilt(number, tilt, towards, yaw):
    room, turn = rooms()[number], tilted(tilt, towards, yaw)
    axes = estimate_alignment(rotate_panorama(room.image, turn))
    assert axes @ axes.T == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(axes) == pytest.approx(1)
    assert axes[2] @ turn[:, 2] > np.cos(np.radians(2))
    assert degrees_between(axes, axes_of(room.layout) @ turn.T) < 2


@pytest.mark.parametrize(("turned", "found"), [(0, 0), (40, -40), (50, 40), (-50, -40), (170, 10)])
def test_the_smallest_turn_is_chosen(turned, found):
    room = rooms()[0]
    axes = estimate_alignment(rotate_panorama(room.image, orientation(np.radians(turned)) @ axes_of(room.layout)))
    assert np.degrees(longitude_of(axes[1])) == pytest.approx(found, abs=1)


def test_black_poles_do_not_pass_for_a_horizon():
    turn = tilted(8, 1)
    image = rotate_panorama(rooms()[1].image, turn)
    image[:18] = image[-18:] = 0
    assert degrees_between(estimate_alignment(image), axes_of(rooms()[1].layout) @ turn.T) < 1.5


def lineless_pictures():
    rng = np.random.default_rng(0)
    blank = np.full((256, 512, 3), 128, np.uint8)
    horizon, poles = blank.copy(), blank.copy()
    horizon[:128] = 220
    poles[:35] = poles[-35:] = 0
    noise = rng.integers(0, 256, blank.shape, dtype=np.uint8)
    blobs = cv2.resize(noise[:16, :32], (512, 256), interpolation=cv2.INTER_CUBIC)
    return {"blank": blank, "horizon": horizon, "poles": poles, "noise": noise, "blobs": blobs, "tiny": noise[:1, :2]}


@pytest.mark.parametrize("name", lineless_pictures())
def test_a_picture_without_a_room_is_not_turned_at_random(name):
    with pytest.raises(TooFewLines):
        estimate_alignment(lineless_pictures()[name])


def test_other_arrays_are_refused():
    with pytest.raises(HohonetError, match="uint8 RGB"):
        estimate_alignment(rooms()[0].image / 255)
    with pytest.raises(HohonetError, match="uint8 RGB"):
        estimate_alignment("room.jpg")
    with pytest.raises(HohonetError, match="twice as wide"):
        estimate_alignment(rooms()[0].image[:, :170])


def test_the_real_home_comes_back_from_tilts_of_5_to_30_degrees(reference):
    rng, errors = np.random.default_rng(0), []
    for sample in scan("zind", reference / "data/zind/homes")[0]:
        room, turn = sample.load(512), tilted(rng.uniform(5, 30), *rng.uniform(0, 2 * np.pi, 2))
        axes = estimate_alignment(rotate_panorama(room.image, turn))
        errors.append(degrees_between(axes, axes_of(room.layout) @ turn.T))
    assert len(errors) == 26
    assert np.median(errors) <= 1
    assert max(errors) <= 2


def test_horizonnets_tilted_picture(reference):
    truth = np.loadtxt(reference / "data/panoramas/tilted_axes.txt")[::-1]
    axes = estimate_alignment(read_panorama(reference / "data/panoramas/tilted.png"))
    assert np.degrees(np.arccos((axes * truth).sum(axis=1))).max() < 1


def test_a_cluttered_real_room_with_black_poles(reference):
    image, turn = read_panorama(reference / "data/panoramas/stanford_black_poles.png"), tilted(40, 2, 1)
    upright = estimate_alignment(image)
    assert upright[2, 2] > np.cos(np.radians(1))
    assert degrees_between(estimate_alignment(rotate_panorama(image, turn)), upright @ turn.T) < 1


def test_two_pieces_of_one_exactly_upright_edge_do_no_harm():
    room = rooms()[0]
    lines = Lines(*(np.concatenate([values[:1], values]) for values in vars(find_lines(room.image)).values()))
    proposals = _propose(lines)
    assert np.linalg.det(proposals) == pytest.approx(1, abs=0.01)
    assert degrees_between(proposals[0], axes_of(room.layout)) < 5


def test_a_sharp_picture_is_levelled_from_one_degree_and_an_upright_one_is_left_alone(tmp_path):
    generate("zind", tmp_path / "raw", Homes(homes=1, panoramas=1, height=256), workers=1)
    image, tilt = load("zind", tmp_path / "raw", height=256)[0].image, tilted(1, 2)
    assert estimate_levelling(image) is None
    assert estimate_levelling(rotate_panorama(image, tilt)) @ tilt == pytest.approx(np.eye(3), abs=np.radians(0.3))
