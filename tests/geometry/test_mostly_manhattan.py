import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from geometry.rooms import BAY, BOX, ELL, star_rings, turns
from hohonet.errors import HohonetError
from hohonet.geometry.mostly_manhattan import mostly_manhattan
from hohonet.geometry.polygons import edge_facings, iou, off_axis, room_yaw
from hohonet.geometry.pose import Pose


@given(turns, st.booleans())
def test_a_shaky_contour_is_squared_on_the_rooms_axes(yaw, known):
    truth = Pose(angle=-yaw).apply(ELL)
    contour = shapely.get_coordinates(shapely.linearrings(truth).segmentize(1.5))[:-1]
    contour += np.random.default_rng(0).normal(0, 0.04, contour.shape)
    ring = mostly_manhattan(contour, yaw if known else None)
    assert len(ring) == 6
    assert np.abs(off_axis(edge_facings(ring)[0], yaw)).max() < (1e-9 if known else 0.03)
    assert iou(shapely.Polygon(ring), shapely.Polygon(truth)) > 0.95


def test_a_slanted_wall_stays_and_does_not_turn_the_axes():
    assert room_yaw(*edge_facings(BAY)) == pytest.approx(0, abs=1e-6)
    assert iou(shapely.Polygon(mostly_manhattan(BAY, 0)), shapely.Polygon(BAY)) == pytest.approx(1)


def test_a_spike_goes():
    ring = mostly_manhattan(np.insert(BOX, 2, [(0, 2.5), (0.15, 12), (0.3, 2.5)], axis=0), 0)
    assert iou(shapely.Polygon(ring), shapely.Polygon(BOX)) == pytest.approx(1)


def test_two_neighbours_on_one_axis_leave_the_outline_unsquared():
    gable = np.insert(BOX, 2, (0.5, 3.3), axis=0)
    assert shapely.Polygon(mostly_manhattan(gable, 0)).equals(shapely.Polygon(gable))


def test_the_unit_of_length_does_not_matter():
    chamfered = np.array([(-2, -1.5), (-2, 2.4), (-1.9, 2.5), (3, 2.5), (3, -1.5)])
    assert len(mostly_manhattan(chamfered, 0)) == 4
    np.testing.assert_allclose(mostly_manhattan(45 * chamfered, 0, 45), 45 * mostly_manhattan(chamfered, 0))


@given(star_rings(), st.floats(0.01, 1), st.none() | turns, st.booleans())
def test_the_result_is_always_valid(ring, scale, yaw, crossed):
    ring = ring[[1, 0, *range(2, len(ring))]] if crossed else ring
    assert shapely.Polygon(mostly_manhattan(ring * scale, yaw)).is_valid


@pytest.mark.parametrize("ring", [BOX[:2], BOX * np.nan, np.zeros((4, 2))])
def test_an_outline_without_area_is_refused(ring):
    with pytest.raises(HohonetError, match="outline"):
        mostly_manhattan(ring)
