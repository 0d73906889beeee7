"""The files of a room that is painted by hand, so that left, right and up owe nothing to the code under test."""

import gc
import json
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from PIL import Image

from hohonet.data.images import read_image, read_values
from hohonet.data.label_files import read_corners
from hohonet.data.photos import UNSEEN_GREY, Photo
from hohonet.data.record import UNLABELLED
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.meshes import room_as_glb
from hohonet.inference.outputs import write_prediction
from hohonet.inference.predictor import Prediction
from hohonet.inference.views import View
from hohonet.tasks.gallery import CLASS_COLOURS, PREDICTION

SVG = "{http://www.w3.org/2000/svg}"
STORED = Path(__file__).parents[1] / "stored/predictions"
# The near wall is on the left, and the far one ahead.
ROOM = Layout([(-1, -2), (-1, 3), (4, 3), (4, -2)], 2.6)
WALL, DOOR, RUG, LAMP = (120, 120, 120), (220, 30, 30), (30, 30, 220), (30, 220, 30)
TILT = orientation(0, 0.35, 0.1)


def painted():
    image = np.full((180, 360, 3), WALL, np.uint8)  # a pixel to a degree
    image[80:115, 165:175] = DOOR  # left of the picture's centre, and mostly below the horizon
    image[135:150, 210:240] = RUG  # ahead and to the right
    image[25:45, 300:330] = LAMP  # behind and to the right
    return image


def write(folder, view, layout=ROOM, name="room.jpg", **results):
    depth = view.photo.where_seen(view.turned_back(layout.depth(180)), 0)
    write_prediction(Prediction(view, depth, layout=layout, **results), folder / "a", name)
    return folder


@pytest.fixture(scope="module", params=["level", "tilted"])
def files(request, tmp_path_factory):
    upright = Photo(painted())
    tilted = View(Photo(rotate_panorama(painted(), TILT)), upright, TILT.T)
    return write(tmp_path_factory.mktemp("room"), tilted if request.param == "tilted" else View(upright, upright))


def surface(path):
    """Points all over a model, and the colour that its textures give each."""
    points, colours = [], []
    for mesh in trimesh.load(path, process=False).geometry.values():
        spots, faces = trimesh.sample.sample_surface(mesh, 20_000, seed=0)
        weights = trimesh.triangles.points_to_barycentric(mesh.triangles[faces], spots)
        points.append(spots)
        colours.append(mesh.visual.material.to_color((mesh.visual.uv[mesh.faces[faces]] * weights[..., None]).sum(1)))
    return np.vstack(points), np.vstack(colours)


def centre_of(colour, points, colours):
    return np.median(points[np.abs(colours[:, :3].astype(int) - colour).max(axis=1) < 40], axis=0)


def test_in_the_glb_a_door_on_the_left_is_on_the_left(files):
    # glTF's camera looks along -z, with x to its right and y up.
    points, colours = surface(files / "a.glb")
    np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], [(-1, -1.6, -3), (4, 1, 2)], atol=1e-3)
    np.testing.assert_allclose(centre_of(DOOR, points, colours), (-0.53, -0.45, -3), atol=0.15)
    np.testing.assert_allclose(centre_of(RUG, points, colours), (0.9, -1.6, -0.9), atol=0.15)
    np.testing.assert_allclose(centre_of(LAMP, points, colours), (0.5, 1, 0.5), atol=0.15)


def test_the_glb_is_unlit_and_faces_inward_only(files):
    for mesh in trimesh.load(files / "a.glb", process=False).geometry.values():
        assert ((mesh.face_normals * mesh.triangles_center).sum(axis=1) < 0).all()
    content = (files / "a.glb").read_bytes()
    for material in json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])["materials"]:
        assert "KHR_materials_unlit" in material["extensions"]
        assert not material.get("doubleSided")


def test_a_glbs_textures_are_freed_without_a_garbage_collection():
    def blocks_in_use():
        blocks = Image.core.get_stats()
        return blocks["allocated_blocks"] - blocks["freed_blocks"]

    view = View(Photo(np.zeros((64, 128, 3), np.uint8)), None)
    gc.disable()
    try:
        before = blocks_in_use()
        room_as_glb(ROOM, view)
        assert blocks_in_use() == before
    finally:
        gc.enable()


def test_in_the_ply_a_door_on_the_left_is_on_the_left(files):
    cloud = trimesh.load(files / "a.ply")
    assert len(cloud.vertices) == 180 * 360
    np.testing.assert_allclose(cloud.bounds, [(-1, -2, -1.6), (4, 3, 1)], atol=0.05)
    np.testing.assert_allclose(centre_of(DOOR, cloud.vertices, cloud.colors), (-0.53, 3, -0.4), atol=0.15)
    np.testing.assert_allclose(centre_of(RUG, cloud.vertices, cloud.colors), (0.9, 0.9, -1.6), atol=0.15)


def test_in_the_plan_the_near_wall_is_on_the_left_and_every_wall_has_its_length(files):
    svg = ElementTree.parse(files / "a.svg")
    corners = np.array([pair.split(",") for pair in svg.find("*[@id='floor']").get("points").split()], float)
    corners -= [float(svg.find("*[@id='camera']").get(key)) for key in ("cx", "cy")]
    metre = np.ptp(corners[:, 0]) / 5
    # The page's y runs down, so ahead is negative.
    np.testing.assert_allclose([corners.min(axis=0), corners.max(axis=0)], metre * np.array([(-1, -3), (4, 2)]), atol=1)
    texts = [text.text for text in svg.iter(f"{SVG}text")]
    assert texts.count("5.00 m") == 4
    assert "Area 25.0 m², perimeter 20.00 m, height 2.60 m" in texts
    assert any("assumed camera height of 1.6 m" in text for text in texts)
    assert not any("Dashed" in text for text in texts)


@pytest.mark.parametrize("degrees", [-40, 1, 25])
def test_the_plan_is_square_to_the_page_and_its_arrow_shows_the_turn(tmp_path, degrees):
    def drawn(degrees):
        floor = Pose(angle=np.radians(degrees)).apply(ROOM.floor)
        svg = ElementTree.parse(write(tmp_path, View(photo, photo), Layout(floor, 2.6)) / "a.svg")
        lists = (svg.find(f"*[@id='{name}']").get("points").split() for name in ("floor", "arrow"))
        return [np.array([pair.split(",") for pair in points], float) for points in lists]

    photo = Photo(painted())
    outline, arrow = drawn(degrees)
    np.testing.assert_allclose(outline, drawn(0)[0], atol=0.2)
    # A room that is turned to the left has a camera that looks to its right.
    right, down = arrow[1] - arrow[0]
    assert np.degrees(np.arctan2(right, -down)) == pytest.approx(degrees, abs=0.5)


def test_the_json_measures_the_room_and_finds_its_corners_in_the_picture_as_taken(files):
    room = json.loads((files / "a.layout.json").read_text())
    assert (room["area"], room["perimeter"], room["height"], room["scale_assumed"]) == (25, 20, 2.6, True)
    assert (room["wall_lengths"], room["walls_seen"]) == ([5] * 4, [1] * 4)
    np.testing.assert_allclose(read_corners(files / "a.layout.txt").floor, ROOM.floor, atol=0.01)
    columns, rows = np.rint(room["picture_corners"]).astype(int).T
    depth = read_values(files / "a.depth.png")[rows * 180 // 512, columns * 180 // 512] / 1000
    expected = [np.linalg.norm([*corner, z]) for corner in ROOM.floor for z in (1, -1.6)]
    np.testing.assert_allclose(depth, expected, rtol=0.08)
    assert np.abs(read_image(files / "a.layout.preview.jpg")[rows, columns].astype(int) - PREDICTION).mean() < 45


def test_what_was_not_photographed_is_marked_everywhere(tmp_path):
    seen = np.zeros((180, 360), np.uint8)
    seen[:, 90:270] = 1  # the half that is ahead
    photo = Photo(painted(), seen)
    write(tmp_path, View(photo, photo))
    room = json.loads((tmp_path / "a.layout.json").read_text())
    assert (room["partial"], room["walls_seen"]) == (True, [0.6, 1, 0.6, 0])
    assert np.array_equal(read_values(tmp_path / "a.depth.png") > 0, seen)
    assert trimesh.load(tmp_path / "a.ply").vertices[:, 1].min() > 0
    points, colours = surface(tmp_path / "a.glb")
    assert np.abs(colours[points[:, 2] > 0.3, :3].astype(int) - UNSEEN_GREY).max() < 10
    assert (tmp_path / "a.svg").read_text().count("stroke-dasharray") == 3


def test_walls_out_of_sight_get_no_texture(tmp_path):
    wing = Layout([(-2, -1.5), (-2, 4.5), (5, 4.5), (5, 2), (1.5, 2), (1.5, -1.5)], 2.7)
    photo = Photo(painted())
    for layout, expected in ((wing, [1, 0.76, 0, 0, 1, 1]), (wing.visible(), [0, 1, 1, 1, 1])):
        write(tmp_path, View(photo, photo), layout)
        assert sorted(json.loads((tmp_path / "a.layout.json").read_text())["walls_seen"]) == sorted(expected)
    write(tmp_path, View(photo, photo), wing)
    points, colours = surface(tmp_path / "a.glb")
    assert np.abs(colours[points[:, 0] > 4, :3].astype(int) - UNSEEN_GREY).max() < 10


@pytest.mark.parametrize("count", [2, 200])
def test_any_classes_and_any_text_stay_as_they_are(tmp_path, count):
    text, photo = 'Küche <b> & "寝室" $1', Photo(painted())
    names = [f"{text} {index}" for index in range(count)]
    classes = np.arange(180 * 360).reshape(180, 360) % count
    classes[0] = UNLABELLED
    write(tmp_path, View(photo, photo), name=text, semantic=classes.astype(np.uint8), class_names=names)
    listed = json.loads((tmp_path / "a.semantic.json").read_bytes())
    assert (listed["picture"], [entry["name"] for entry in listed["classes"]]) == (text, names)
    assert len({entry["colour"] for entry in listed["classes"]} - {"#000000"}) == count
    assert sum(entry["share"] for entry in listed["classes"]) == pytest.approx(1, abs=0.01)
    assert ElementTree.parse(tmp_path / "a.svg").find(f"{SVG}title").text == text
    key = read_image(tmp_path / "a.semantic.preview.jpg")[512:].astype(int)
    assert np.abs(key[-32:] - CLASS_COLOURS[count - 1]).max(axis=2).min() < 10


def test_files_of_the_first_format_hold_what_is_written_now(tmp_path):
    photo = Photo(painted())
    classes = (painted()[..., 0] == DOOR[0]).astype(np.uint8)
    write(tmp_path, View(photo, photo), semantic=classes, class_names=["wall", "door"])
    for name in ("a.layout.json", "a.semantic.json"):
        assert json.loads((tmp_path / name).read_bytes()) == json.loads((STORED / name).read_bytes())
