import tracemalloc

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from geometry.rooms import BOX, HIDDEN_WING, cameras, floors, seen_from, star_rings, turns
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import MAX_CORNERS, Layout, visible_ring, wall_distances
from hohonet.geometry.polygons import iou, outer_ring
from hohonet.geometry.pose import Pose

poses = st.builds(Pose, st.floats(-9, 9), st.floats(-9, 9), turns)


def test_a_pose_turns_anticlockwise_and_then_moves():
    np.testing.assert_allclose(Pose(1, 2, np.pi / 2).apply(np.array([1, 0])), [1, 3])


@given(poses, poses)
def test_poses_compose_and_invert(first, second):
    np.testing.assert_allclose((first @ second).apply(BOX), first.apply(second.apply(BOX)), atol=1e-9)
    np.testing.assert_allclose(first.inverse().apply(first.apply(BOX)), BOX, atol=1e-9)
    np.testing.assert_allclose(first.apply(second.relative_to(first).apply(BOX)), second.apply(BOX), atol=1e-9)


@given(star_rings())
def test_a_ray_through_a_corner_stops_at_it(ring):
    np.testing.assert_allclose(wall_distances([ring], sphere.longitude_of(ring)), np.hypot(*ring.T))


@given(floors, cameras)
def test_the_visible_part_is_what_a_line_of_sight_reaches(floor, camera):
    room, visible = shapely.Polygon(camera.inverse().apply(floor)), seen_from(floor, camera).polygon
    points = np.random.default_rng(0).uniform(-7, 7, (300, 2))
    in_sight = shapely.covers(room, shapely.linestrings(np.stack([0 * points, points], axis=1)))
    assert visible.is_valid
    np.testing.assert_array_equal(shapely.contains_xy(visible, points), in_sight)


def test_an_island_casts_a_shadow():
    island = np.array([(1, -0.25), (1, 0.25), (1.5, 0.25), (1.5, -0.25)])
    assert shapely.Polygon(visible_ring([BOX, island])).area == pytest.approx(20 - (0.5 + 1.5) / 2 * 2, abs=1e-3)


@given(star_rings(), st.floats(1.8, 5), st.sampled_from([64, 512]))
def test_corners_round_trip(ring, height, image_height):
    layout = Layout(ring, height)
    again = Layout.from_corners(layout.to_corners(image_height), image_height=image_height)
    np.testing.assert_allclose(again.floor, layout.floor, atol=1e-9)
    assert again.height == pytest.approx(height)


@given(star_rings(), st.floats(0.5, 2))
def test_winding_and_scale_do_not_change_the_picture(ring, camera_height):
    other = Layout(ring[::-1], 2.7).at_camera_height(camera_height)
    assert not other.polygon.exterior.is_ccw
    assert not other.scale_assumed
    np.testing.assert_allclose(other.boundary(64), Layout(ring, 2.7).boundary(64), atol=1e-9)


@given(floors, cameras)
def test_depth_ends_on_the_rooms_surfaces(floor, camera):
    layout = Layout(camera.inverse().apply(floor), 2.7)
    points = sphere.pixel_rays(16) * layout.depth(16)[..., None]
    to_wall = shapely.distance(layout.polygon.exterior, shapely.points(points[..., :2]))
    assert np.minimum(to_wall, np.abs(points[..., 2:] - [-1.6, 1.1]).min(axis=-1)).max() < 1e-4
    assert shapely.contains_xy(layout.visible().polygon.buffer(1e-3), points[..., 0], points[..., 1]).all()


def test_a_camera_outside_its_room_still_has_a_boundary():
    ceiling, floor = Layout(BOX + np.array([3, 0]), 2.7).boundary(64)
    assert ((ceiling < 0) & (floor > 0)).all()


@pytest.mark.parametrize(("floor", "height"), [(BOX[:2], 2.7), (BOX * np.nan, 2.7), (BOX, 1.5), (BOX, np.nan)])
def test_impossible_rooms_are_refused(floor, height):
    with pytest.raises(HohonetError):
        Layout(floor, height)


def test_outer_ring_keeps_the_largest_part_and_fills_holes():
    bow_tie = shapely.Polygon([(0, -1), (3, 2), (3, -2), (0, 1)])
    assert shapely.Polygon(outer_ring(bow_tie)).area == pytest.approx(4)
    assert shapely.Polygon(outer_ring(shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2))).area == 9
    assert outer_ring(shapely.Polygon([(0, 0), (1, 1), (2, 2)])).shape == (0, 2)


@given(st.floats(0, 2))
def test_iou_of_sliding_squares(shift):
    expected = max(1 - shift, 0) / (1 + shift)
    assert iou(shapely.box(0, 0, 1, 1), shapely.box(shift, 0, shift + 1, 1)) == pytest.approx(expected)
    assert iou(shapely.Polygon(HIDDEN_WING), shapely.Polygon()) == 0


def test_the_most_corners_take_little_memory():
    floor = 3 * sphere.heading(np.linspace(0, 2 * np.pi, MAX_CORNERS, endpoint=False))
    tracemalloc.start()
    try:
        area, peak = Layout(floor, 2.8).visible().polygon.area, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert area == pytest.approx(9 * np.pi, rel=1e-3)
    assert peak < 100e6
