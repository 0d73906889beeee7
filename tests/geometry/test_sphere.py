import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hohonet.geometry import sphere
from hohonet.geometry.rotation import Pinhole, orientation, rotate_panorama, sample_panorama

turns = st.floats(-np.pi, np.pi)
tilts = st.floats(-1.5, 1.5)
orientations = st.builds(orientation, turns, tilts, turns)


def test_the_image_centre_is_forward_and_its_right_is_x():
    rays = np.array([[0, 1, 0], [1, 0, 0], [0, 1, 1]])
    column, row = sphere.rays_to_pixels(rays, 512)
    assert column == pytest.approx([511.5, 767.5, 511.5])
    assert row == pytest.approx([255.5, 255.5, 127.5])


@given(st.integers(2, 64))
def test_each_pixels_ray_returns_to_it(height):
    rays = sphere.pixel_rays(height)
    column, row = sphere.rays_to_pixels(rays, height)
    np.testing.assert_allclose([row, column], np.indices((height, 2 * height)), atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(rays, axis=-1), 1, atol=1e-6)


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction(angle):
    assert abs(sphere.wrap_angle(angle)) <= np.pi
    np.testing.assert_allclose(sphere.heading(sphere.wrap_angle(angle)), sphere.heading(angle), atol=1e-9)


@given(turns, tilts, turns)
def test_an_orientation_is_a_rotation_that_looks_where_it_is_told(yaw, pitch, roll):
    axes = orientation(yaw, pitch, roll)
    np.testing.assert_allclose(axes @ axes.T, np.eye(3), atol=1e-12)
    assert np.linalg.det(axes) == pytest.approx(1)
    longitude, latitude = sphere.rays_to_angles(axes[1])
    assert (sphere.wrap_angle(longitude - yaw), latitude) == pytest.approx((0, pitch), abs=1e-9)


def test_rolling_clockwise_lowers_the_right_hand():
    np.testing.assert_allclose(orientation(roll=np.pi / 2)[0], [0, 0, -1], atol=1e-12)


@given(st.integers(-64, 64), st.booleans())
def test_turning_right_moves_the_picture_left(columns, nearest):
    panorama = np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)
    turned = rotate_panorama(panorama, orientation(columns * np.pi / 32), nearest=nearest)
    np.testing.assert_array_equal(turned, np.roll(panorama, -columns, axis=1))


@given(orientations)
def test_a_rotated_panorama_looks_along_the_new_axes_and_turns_back(axes):
    rays = sphere.pixel_rays(64)
    turned = rotate_panorama(rays, axes)
    np.testing.assert_allclose(sample_panorama(turned, np.eye(3)[None, :2])[0], axes[:2], atol=0.03)
    np.testing.assert_allclose(rotate_panorama(turned, axes.T), rays, atol=0.05)


@given(orientations, st.floats(0.3, 2.8), st.floats(0.1, 20))
def test_a_pinhole_projects_its_rays_to_their_pixels(axes, field_of_view, depth):
    camera = Pinhole.square(9, field_of_view, axes)
    column, row, forward = camera.project(camera.rays() * depth)
    np.testing.assert_allclose([row, column], np.indices((9, 9)), atol=1e-3)
    np.testing.assert_allclose(forward, depth, rtol=1e-4)


def test_a_level_view_is_not_mirrored():
    view = Pinhole.square(2, np.pi / 2, np.eye(3)).view(sphere.pixel_rays(256))
    np.testing.assert_allclose(view[0, 1], np.array([0.5, 1, 0.5]) / np.sqrt(1.5), atol=1e-3)


def test_a_panorama_that_is_turned_in_bands_is_the_one_turned_at_once():
    image, axes = np.random.default_rng(0).integers(256, size=(300, 600, 3), dtype=np.uint8), orientation(1, 0.4, -0.2)
    at_once = sample_panorama(image, sphere.pixel_rays(300) @ axes.astype(np.float32))
    np.testing.assert_array_equal(rotate_panorama(image, axes), at_once)
