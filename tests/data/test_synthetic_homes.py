"""The plans and the renderer."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from hohonet.data.record import CLASSES
from hohonet.data.synthetic.camera import panorama_lens, photograph
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.home import Home, Style
from hohonet.data.synthetic.plan import WALL_THICKNESS, draw_plan
from hohonet.data.synthetic.shell import cut_holes
from hohonet.geometry.layout import Layout
from hohonet.geometry.rotation import sample_panorama
from hohonet.geometry.sphere import pixel_rays

FLOOR, WALL, CEILING = (CLASSES.index(name) for name in ("floor", "wall", "ceiling"))


def is_on_axes(wall):
    return abs(wall.along).min() < 1e-6


def shoot(home, tripod, height=64):
    return photograph(home.scene, tripod.position, tripod.axes, panorama_lens(height), home.chance)


@pytest.fixture(scope="module")
def homes():
    return [Home(Chance(seed), Style(furnished=0.7, workplaces=0.3), 5, fine=False) for seed in range(5)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(4, 14), st.booleans())
def test_rooms_are_a_wall_apart_and_doors_lead_to_the_next_room(seed, cells, manhattan):
    chance = Chance(seed)
    rooms = draw_plan(chance, cells, manhattan)
    cut_holes(chance, rooms)
    for first, second in combinations(rooms, 2):
        assert first.outline.distance(second.outline) > WALL_THICKNESS - 1e-6
    for room in rooms:
        assert room.outline.is_valid
        assert not manhattan or (len(room.rings) == 1 and all(map(is_on_axes, room.walls)))
    holes = [(wall, hole) for room in rooms for wall in room.walls for hole in wall.holes]
    assert all(0 < hole.start < hole.end < wall.length for wall, hole in holes)
    doorways = [tuple(w.point((h.start + h.end) / 2, -WALL_THICKNESS / 2)) for w, h in holes if h.through]
    points = shapely.points(doorways)
    assert (shapely.dwithin(points[:, None], points, 1e-6).sum(axis=1) == 2).all()


def test_plans_have_boxes_l_shapes_slanted_walls_and_islands():
    rooms = [room for seed in range(25) for room in draw_plan(Chance(seed), 8, manhattan=False)]
    corners = Counter(len(room.walls) for room in rooms if all(map(is_on_axes, room.walls)))
    assert min(corners[4], corners[6], corners[8]) >= 5
    assert 0.05 < 1 - corners.total() / len(rooms) < 0.4
    assert any(room.outline.interiors for room in rooms)


def test_depth_is_the_distance_to_the_plan_at_each_pixel_centre(homes):
    errors = {FLOOR: [], WALL: [], CEILING: []}
    for home in homes:
        for area in home.areas:
            tripod = home.tripod(area, 1.5)
            photo = shoot(home, tripod)
            layout = Layout(tripod.pose.inverse().apply(area.room.rings[0]), area.room.height, 1.5)
            for label, found in errors.items():
                found.append(abs(photo.depth[0] - layout.depth(64))[photo.semantic[0] == label])
    # The rest is skirting, rugs, and what shows through doors.
    for found in errors.values():
        assert np.mean(np.concatenate(found) < 1e-3) > 0.7


def test_no_ray_leaves_a_home(homes):
    for home in homes:
        for area in home.areas:
            hits = home.scene.tracer.trace(home.tripod(area, 1.4).position, pixel_rays(64).reshape(-1, 3))
            assert (hits.triangle >= 0).all()
            assert hits.distance.min() > 0.1


def test_two_views_show_the_same_floor(homes):
    def plan_view(home, tripod, points):
        photo = shoot(home, tripod, 128)
        rays = (points - tripod.position) @ tripod.axes.T
        depth = sample_panorama(photo.depth[0], rays, nearest=True)
        return sample_panorama(photo.image[0], rays).mean(axis=2), abs(depth - np.linalg.norm(rays, axis=2)) < 0.1

    matches = []
    for home in homes:
        first, second = (home.tripod(home.areas[0], 1.5) for _ in range(2))
        x, y = np.mgrid[-1:1:40j, -1:1:40j]
        points = np.dstack([x, y, 0 * x]) + (first.position + second.position) * (0.5, 0.5, 0)
        (a, seen_by_a), (b, seen_by_b) = (plan_view(home, tripod, points) for tripod in (first, second))
        matches.append(np.corrcoef(a[seen_by_a & seen_by_b], b[seen_by_a & seen_by_b])[0, 1])
    assert np.median(matches) > 0.8


def test_fine_light_changes_no_geometry():
    coarse, fine = (Home(Chance(1), Style(furnished=0, workplaces=0), 4, fine) for fine in (False, True))
    first, second = (shoot(home, home.tripod(home.areas[0], 1.5)) for home in (coarse, fine))
    np.testing.assert_array_equal(first.depth, second.depth)
    assert 0 < abs(first.image.astype(int) - second.image).mean() < 8


def test_a_closet_opens_only_onto_the_room_that_it_was_taken_from():
    closets = 0
    for seed in range(10):
        chance = Chance(seed)
        rooms = draw_plan(chance, 8, manhattan=False)
        cut_holes(chance, rooms)
        for room in (room for room in rooms if room.host):
            beyond = [wall.point(hole.start, -2 * WALL_THICKNESS) for wall in room.walls for hole in wall.holes]
            assert all(room.host.outline.contains(shapely.Point(point)) for point in beyond)
            closets += len(beyond) == 1
    assert closets > 10


def test_a_tripod_in_a_doorway_sees_the_next_room_but_its_layout_ends_at_the_door(homes):
    tripods = [tripod for home in homes for door in home.doorways if (tripod := home.tripod_in(door, 1.5))]
    assert len(tripods) > 10
    for tripod in tripods:
        seen = shapely.Polygon(tripod.in_sight)
        assert tripod.area.room.outline.buffer(1e-3).contains(seen)
        assert seen.exterior.distance(shapely.Point(tripod.position)) < 0.61
