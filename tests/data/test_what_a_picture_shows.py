"""Lookalikes, padding, stated fields of view and pose tags, through the reader and the commands that use it."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms
from scipy.spatial.transform import Rotation

import lookalikes
from hohonet.data import images
from hohonet.data.gpano import WHOLE, find_window, parse_field_of_view
from hohonet.data.images import read_panorama, resize_image
from hohonet.data.lookalikes import find_padding
from hohonet.data.photos import photo_of, read_photo, read_sphere
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import estimate_alignment, levelling_for
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.aligning import align_files
from hohonet.inference.views import make_view
from photo_forms import gpano, packet
from sources import load, synthetic

FAKES = {
    "two fisheye": lookalikes.fisheyes,
    "a fisheye": lambda image, random: lookalikes.fisheyes(image, random, 1),
    "a side-by-side": lookalikes.side_by_side,
    "an over-under": lookalikes.over_under,
    "a flat photograph": lookalikes.flat,
}


@pytest.fixture(scope="module")
def rooms():
    return [record.image for record in load("zind", synthetic("zind", 128), height=128)]


@pytest.fixture(scope="module")
def room(rooms):
    return rotate_panorama(rooms[0], orientation(0.4) @ estimate_alignment(rooms[0]))


@pytest.fixture
def save(tmp_path):
    def save(pixels, name="a.jpg", **options):
        Image.fromarray(pixels).save(tmp_path / name, **{"quality": 90} | options)
        return tmp_path / name

    return save


def refusal(image):
    try:
        photo_of(image, 128).checked("it")
    except HohonetError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("kind", FAKES)
def test_a_lookalike_is_refused_by_its_name(rooms, kind):
    random = np.random.default_rng(0)
    assert sum(f"looks like {kind}" in refusal(FAKES[kind](image, random)) for image in rooms) >= len(rooms) - (
        "flat" in kind
    )


def test_every_way_in_refuses_a_lookalike_unless_its_field_of_view_is_given(room, save, tmp_path):
    path = save(pixels := lookalikes.fisheyes(room, np.random.default_rng(0)))
    for read in (make_view, read_sphere, lambda file: read_sphere(file, 32), lambda _: make_view(pixels)):
        with pytest.raises(HohonetError, match="two fisheye"):
            read(path)
    assert "two fisheye" in next(align_files([path], tmp_path / "out")).message
    assert make_view(path, align=False, stated=parse_field_of_view("360x180")).photo.window == WHOLE


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([32, 64, 128]), st.booleans(), st.booleans())
def test_a_panorama_passes_however_it_is_turned_lettered_or_shrunk(rooms, seed, height, tilted, lettered):
    random = np.random.default_rng(seed)
    image = rotate_panorama(rooms[seed % len(rooms)], orientation(*random.uniform(-3, 3, 1 + 2 * tilted)))
    assert not refusal(resize_image(lookalikes.with_logo(image, random) if lettered else image, height))


def test_no_real_panorama_is_refused(reference):
    patterns = ("panocontext/*/*.jpg", "zind/homes/*/panos/*", "panoramas/*.png", "matterport_layout/*.png")
    files = [file for pattern in (*patterns, "scan_depth/*1.png") for file in (reference / "data").glob(pattern)]
    assert len(files) == 341
    assert not [file.name for file in files if refusal(read_panorama(file, 128))]
    assert read_photo(reference / "data/panoramas/stanford_black_poles.png", 512).seen is None


def test_real_flat_photographs_are_refused(reference):
    files = sorted((reference / "data/matterport3d/scans").glob("*/undistorted_color_images/*"))
    assert sum("a flat photograph" in refusal(images.read_image(file)[192:832]) for file in files) >= 16


@pytest.mark.parametrize("quality", [60, 95])
@pytest.mark.parametrize(("top", "bottom", "left", "right"), [(28, 100, 0, 256), (0, 107, 0, 256), (19, 99, 45, 210)])
def test_black_padding_was_not_photographed(room, save, top, bottom, left, right, quality):
    seen = np.zeros((128, 256), np.uint8)
    seen[top:bottom, left:right] = 1
    photo = read_photo(path := save(room * seen[..., None], quality=quality), 128)
    assert read_sphere(path).seen is None
    assert np.array_equal(photo.seen, seen)
    assert photo.image[[0, -1]].mean() > 50
    assert np.array_equal(photo_of(room * seen[..., None], 128).seen, seen)


def test_ragged_padding_is_found_and_a_ceiling_that_fades_to_black_is_none(room):
    padding = np.arange(128)[:, None] < 30 + 12 * np.sin(np.arange(256) / 256 * 2 * np.pi)
    assert np.array_equal(find_padding(room.clip(40) * ~padding[..., None]), padding)
    assert not find_padding((room * np.linspace(-0.3, 1, 128).clip(0)[:, None, None]).astype(np.uint8)).any()


@pytest.mark.parametrize(("colour", "enlarged"), [(255, 1), (128, 2), (0, 2)])
def test_tags_place_padding_of_any_colour(room, save, colour, enlarged):
    padded = np.full_like(room, colour)
    padded[32:96] = room[32:96]
    photo = read_sphere(save(resize_image(padded, 128 * enlarged), xmp=gpano(0, 32, 256, 64, 256)), 128)
    assert np.array_equal(np.flatnonzero(photo.seen.any(axis=1)), np.arange(32, 96))
    assert read_sphere(save(room, xmp=gpano(0, 32, 256, 64, 256))).seen is None


def test_an_untagged_band_is_placed_by_its_field_of_view(room, save):
    with pytest.raises(HohonetError, match="give its field of view, such as 360x90"):
        make_view(path := save(room[32:96], "a.png"))
    for picture in (path, room[32:96]):
        photo = make_view(picture, align=False, stated=parse_field_of_view("360° × 90°")).photo
        assert np.array_equal(photo.image[photo.seen > 0], room[32:96].reshape(-1, 3))
    with pytest.raises(HohonetError, match="it is 90° high, and not the 120°"):
        make_view(path, stated=parse_field_of_view("360x120"))
    for text in ("360", "400x100", "0x0", "wide", "360x90,5"):
        with pytest.raises(HohonetError, match="give degrees across and down"):
            parse_field_of_view(text)


@pytest.mark.parametrize(
    "fields",
    [
        {"CroppedAreaLeftPixels": 0, "CroppedAreaTopPixels": 0},
        {"CroppedAreaImageWidthPixels": 5000, "CroppedAreaImageHeightPixels": 2500},
        {"CroppedAreaTopPixels": 0, "FullPanoWidthPixels": 5000},
        {"CroppedAreaImageWidthPixels": 0, "CroppedAreaImageHeightPixels": "", "FullPanoWidthPixels": 0},
    ],
)
def test_incomplete_tags_leave_a_whole_sphere_whole(fields):
    assert find_window(packet(**fields), 1024, 512, "a") == WHOLE
    with pytest.raises(HohonetError, match="GPano"):
        find_window(packet(**fields), 1024, 300, "a")


def test_align_places_a_crop_and_keeps_what_it_lacks_unknown(room, save, tmp_path):
    crop = save(room[16:112, 32:224], xmp=gpano(32, 16, 192, 96, 256))
    cylinder = save(room, "b.jpg", xmp=packet(ProjectionType="cylindrical"))
    first, second = align_files([crop, cylinder], tmp_path / "out")
    assert first.done
    assert "is a cylindrical panorama" in second.message
    aligned, axes = read_sphere(tmp_path / "out/a.aligned.png"), np.loadtxt(tmp_path / "out/a.axes.txt")
    assert aligned.seen.mean() == pytest.approx(0.75**2, abs=0.03)
    assert np.abs(aligned.image.astype(int) - rotate_panorama(room, axes))[aligned.seen > 0].mean() < 4


@pytest.mark.parametrize(("pitch", "roll"), [(17, -121), (0, 180), (3, 177), (-80, 20), (0, 90), (10, 5)])
def test_pose_tags_choose_which_axis_is_up_and_stale_ones_change_nothing(room, save, tmp_path, pitch, roll):
    to_world = Rotation.from_euler("ZXY", [-40, pitch, roll], degrees=True).as_matrix()
    xmp = packet(PoseHeadingDegrees=40, PosePitchDegrees=pitch + 2, PoseRollDegrees=roll - 2)
    path = save(rotate_panorama(room, to_world.T), xmp=xmp)
    assert make_view(path).levelling[2] @ to_world[2] > np.cos(np.radians(2))
    assert next(align_files([path], tmp_path / "out")).done
    assert np.loadtxt(tmp_path / "out/a.axes.txt")[2] @ to_world[2] > np.cos(np.radians(2))
    # Level pixels under the tags of a hanging camera look just like a hanging camera's.
    if abs(roll) < 170:
        assert make_view(save(room, xmp=xmp)).levelling is None


@given(st.floats(-np.pi, np.pi), st.floats(0.1, np.pi))
def test_levelling_stands_any_direction_upright(heading, tilt):
    up = np.array([np.sin(tilt) * np.sin(heading), np.sin(tilt) * np.cos(heading), np.cos(tilt)])
    levelling = levelling_for(up, 512)
    assert np.linalg.det(levelling) == pytest.approx(1)
    assert levelling @ up == pytest.approx([0, 0, 1], abs=0.01)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
@pytest.mark.parametrize(("rows", "height"), [(384, 32), (256, 128), (401, 64), (450, 128)])
def test_strips_give_the_pixels_of_one_resizing(tmp_path, monkeypatch, mode, rows, height):
    monkeypatch.setattr(images, "STRIP_PIXELS", 5000)
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (rows, 2 * rows, 3), np.uint8)).convert(mode)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    picture.save(tmp_path / "a.png", compress_level=0, icc_profile=srgb)
    plain = cv2.resize(np.array(picture.convert("RGB")), (2 * height, height), interpolation=cv2.INTER_AREA)
    assert np.array_equal(read_sphere(tmp_path / "a.png", height).image, plain)


@pytest.mark.slow
def test_the_largest_png_is_read_in_under_a_gigabyte(tmp_path):
    Image.new("RGB", (18000, 9000), "grey").save(tmp_path / "a.png", compress_level=1)
    program = (
        "import pathlib, sys; from hohonet.data.photos import read_sphere; read_sphere(pathlib.Path(sys.argv[1]), 512)"
        "; print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.png"])) < 10**6


def test_a_crop_of_an_enormous_sphere_is_refused_at_its_own_size_and_read_at_a_models(room, save):
    path = save(room, xmp=gpano(0, 0, 256, 128, 10**6))
    with pytest.raises(HohonetError, match="more than 170 megapixels"):
        read_sphere(path)
    assert read_sphere(path, 128).seen.sum() == 1
