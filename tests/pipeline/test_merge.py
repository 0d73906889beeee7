import json
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from PIL import Image
from typer.testing import CliRunner

from hohonet.architectures.blind import BlindConfig
from hohonet.data.images import read_image, write_image
from hohonet.data.label_files import read_corners
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.merge import merge_panoramas, parse_pose, pose_from_pixels
from hohonet.models.checkpoints import save_checkpoint
from hohonet_pipeline.cli import app
from photo_forms import gpano
from small import small_hohonet, small_psmnet
from sources import load, synthetic

ROOM = Layout(np.array([(-2, -1.5), (-2, 2.5), (3, 2.5), (3, -1.5)]), 2.7, 1.4)


def seeing_the_room():
    model = BlindConfig(tasks=("layout",), height=256).build()
    model.answer.copy_(torch.from_numpy(ROOM.boundary(512)))
    return model


@pytest.fixture
def merge(tmp_path):
    for name, height in (("a.png", 64), ("b.jpg", 96)):
        write_image(tmp_path / name, np.full((height, 2 * height, 3), 120, np.uint8))

    def run(model, *options):
        save_checkpoint(model, weights := tmp_path / "model.safetensors")
        arguments = ["merge", tmp_path / "a.png", tmp_path / "b.jpg", "--weights", weights, "--out", tmp_path / "out"]
        result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
        return result.output, json.loads((tmp_path / "out/a+b.json").read_text())

    return run


def test_a_layout_model_registers_two_views_from_one_spot(merge, tmp_path):
    _, room = merge(seeing_the_room(), "--pose", "-0.3,0.2,25", "--camera-height", "1.4")
    assert room["given_pose"] == {"x": -0.3, "y": 0.2, "degrees": 25}
    assert list(room["pose"].values()) == pytest.approx([0, 0, 0], abs=0.05)
    assert (room["area"], room["height"], room["scale_assumed"]) == pytest.approx((20, 2.7, False), rel=0.01)
    assert read_corners(tmp_path / "out/a+b.layout.txt", 1.4).polygon.area == pytest.approx(20, rel=0.01)
    assert read_image(tmp_path / "out/a+b.plan.png").std() > 0


def test_only_its_own_unchanged_room_is_replaced(merge, tmp_path):
    for _ in range(2):
        output, _ = merge(seeing_the_room(), "--pose", "0,0,0", "--no-refine")
    assert "a+b.json" in output
    (label := tmp_path / "out/a+b.layout.txt").write_text("corrected")
    assert "a+b-2.json" in merge(seeing_the_room(), "--pose", "0,0,0", "--no-refine")[0]
    assert label.read_text() == "corrected"
    assert "/a+b-2.plan.png" in (tmp_path / "out/.gitignore").read_text()


def test_floor_points_count_the_pixels_of_a_crop(tmp_path):
    pixels = sphere.rays_to_pixels(np.array([[-1.0, 2.0, -1.6], [2.0, 0.5, -1.6]]), 128)
    blank = np.full((128, 256, 3), 120, np.uint8)
    Image.fromarray(blank[20:110, 40:240]).save(tmp_path / "a.jpg", xmp=gpano(40, 20, 200, 90, 256))
    pose = pose_from_pixels(as_typed([(pixels[0] - 40, pixels[1] - 20), pixels]), [tmp_path / "a.jpg", blank])
    assert list(vars(pose).values()) == pytest.approx([0, 0, 0], abs=1e-6)


def test_a_pose_that_parts_the_rooms_is_kept_with_a_warning(merge):
    output, room = merge(seeing_the_room(), "--pose", "20,0,0", "--no-refine")
    assert room["pose"] == room["given_pose"]
    assert "a camera stands outside" in output


def test_psmnet_merges_from_floor_points_and_says_what_it_assumed(merge):
    torch.manual_seed(0)
    _, room = merge(small_psmnet().build(), "--point", "40,50,60,75", "--point", "90,45,140,70")
    assert room["pose"] != room["given_pose"]
    assert (room["height_assumed"], room["scale_assumed"]) == (True, True)
    assert shapely.Polygon(room["floor"]).is_valid


def test_floor_points_give_the_pose():
    pose, points = Pose(1.2, -0.5, 0.8), np.array([[-1.0, 2.0], [2.0, 0.5]])
    pixels = [
        sphere.rays_to_pixels(np.c_[seen, [-1.3, -1.3]], height)
        for seen, height in ((points, 512), (pose.inverse().apply(points), 300))
    ]
    blanks = [np.zeros((height, 2 * height, 3), np.uint8) for height in (512, 300)]
    assert vars(pose_from_pixels(as_typed(pixels), blanks, 1.3)) == pytest.approx(vars(pose))


def as_typed(pixels):
    return [",".join(map(str, row)) for row in np.reshape(pixels, (4, -1)).T]


def test_a_tilted_panorama_is_levelled_with_its_floor_points():
    upright, tilt = load("zind", synthetic("zind", 128), height=128)[0].image, orientation(pitch=np.radians(20))
    tilted, points = rotate_panorama(upright, tilt), np.array([[-1.0, 1.5, -1.6], [1.5, -0.5, -1.6]])
    pixels = [sphere.rays_to_pixels(rays, 128) for rays in (points, points @ tilt.T)]
    assert list(vars(pose_from_pixels(as_typed(pixels), [upright, tilted])).values()) == pytest.approx(
        [0] * 3, abs=0.06
    )

    model, seen = seeing_the_room(), []
    model.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0]))
    room = merge_panoramas(model, tilted, upright, Pose())
    assert room.levelling == pytest.approx(tilt.T, abs=0.02)
    assert (seen[0] - seen[1]).abs().mean() < 0.02


def test_the_json_keeps_what_version_1_held(merge):
    then = json.loads((Path(__file__).parents[1] / "stored/merge-1.json").read_bytes())
    _, now = merge(seeing_the_room(), "--pose", "0.5,0.25,0", "--camera-height", "1.4", "--no-refine")
    floors = [shapely.Polygon(room.pop("floor")) for room in (now, then)]
    assert floors[0].hausdorff_distance(floors[1]) < 0.02
    assert all(now[name] == pytest.approx(value, abs=0.05) for name, value in then.items())


@pytest.mark.parametrize("text", ["1.5, -2, 90", "1.5 -2 90°", "(1.5;\N{MINUS SIGN}2;90)"])
def test_a_pose_as_people_type_it(text):
    assert parse_pose(text) == Pose(1.5, -2, np.pi / 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either --pose"),
        (["--pose", "1,2,3", "--point", "1,2,3,4"], "either --pose"),
        (["--pose", "1,5;2,0;30"], "3 numbers with decimal points"),
        (["--pose", "1,nan,3"], "3 numbers"),
        (["--pose", "150,200,3"], "in metres"),
        (["--pose", "1,2,3", "--camera-height", "145"], "in metres"),
        (["--point", "40,50,60,75"], "twice"),
        (["--point", "40,50,60,75", "--point", "40,10,60,75"], "below the horizon of its 128x64"),
        (["--point", "40,50,60,75", "--point", "40,50,60,75"], "too close"),
    ],
)
def test_bad_options_name_their_cause(merge, options, message):
    with pytest.raises(HohonetError, match=message):
        merge(seeing_the_room(), *options)


def test_a_depth_model_cannot_merge(merge):
    with pytest.raises(HohonetError, match="predicts depth"):
        merge(small_hohonet().build(), "--pose", "1,0,0")
