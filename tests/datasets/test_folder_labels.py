import io
import json
import os

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from folder_rig import ROOM, pictures, prepared, unread
from hohonet.data.cache import layout_of
from hohonet.data.images import write_image
from hohonet.data.label_files import read_corners, read_depth, write_corners
from hohonet.data.photos import read_photo, read_sphere
from hohonet.data.picture_files import name_outputs
from hohonet.data.prepare import prepare
from hohonet.data.record import UNLABELLED
from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet.files import write_bytes, write_json, write_text
from hohonet.geometry import sphere
from hohonet.geometry.clicked_corners import level_corners
from hohonet.geometry.layout import Layout
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.outputs import ENDINGS
from hohonet.tasks.layout.metrics import score_layout
from hohonet_pipeline.reports.data_report import write_data_report
from sources import load, scan

METRES = np.full((8, 16), 2, np.float32)
CLASS_MAP = np.tile(np.uint8([1, 2, 3, 3]), (8, 4))


def exr(channels):
    OpenEXR.File({}, channels).write(content := io.BytesIO())
    return content.getvalue()


def write_label(path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".exr":
        write_bytes(path, exr({"Z": METRES}))
    elif path.suffix == ".json":
        points = [{"xyz": [x, 0, -y]} for x, y in ROOM.floor.tolist()]
        write_json(path, {"cameraHeight": 1.6, "layoutHeight": ROOM.height, "layoutPoints": {"points": points}})
    elif kind == "layout":
        write_corners(path, ROOM)
    else:
        write_image(path, CLASS_MAP if kind == "semantic" else (1000 * METRES).astype(np.uint16))


def labelled(folder, picture, *labels):
    for kind, name in zip(("depth", "semantic", "layout"), labels, strict=True):
        write_label(folder / name, kind)
    return pictures(folder, picture)


@pytest.mark.parametrize(
    "names",
    [
        ("a.png", "a_depth.png", "a-seg.png", "a.txt"),
        ("img/a.jpg", "depth/a.exr", "masks/a.png", "label_cor/a.json"),
        ("rgb/a_rgb.png", "depth/a_depth.png", "semantic/a_semantic.png", "labels/a_label.json"),
        ("photos/a.jpg", "Depth Maps/a.png", "segmentation/a.png", "annotations/a.txt"),
        ("train_images/a.jpg", "train_depth/a.png", "train_masks/a.png", "train_labels/a.txt"),
        ("7_color_0_Left.png", "7_depth_0_Left.exr", "7_label_0_Left.png", "7_layout_0_Left.txt"),
        ("hall/IMG 12.jpg", "hall/depth.png", "hall/semantic.png", "hall/corners.txt"),
    ],
    ids=lambda names: names[1],
)
def test_labels_are_read_in_the_forms_that_people_keep_them(tmp_path, names):
    cache = prepared(labelled(tmp_path / "rooms", *names))
    record = cache.read(0)
    assert (len(cache), len(cache.table("rejects")), unread(cache)) == (1, 0, {})
    assert (record.depth == METRES).all()
    assert (record.semantic == CLASS_MAP).all()
    assert record.layout.floor == pytest.approx(ROOM.floor, abs=1e-3)


def test_photographs_with_a_labels_word_in_their_names_stay_photographs(tmp_path):
    names = ["hall", "hall_2", "hall_corner", "pool_depth"]
    assert list(prepared(pictures(tmp_path / "rooms", *(f"{name}.jpg" for name in names))).index["id"]) == names


def test_a_folder_that_holds_everything_may_have_any_name(tmp_path):
    labelled(tmp_path / "annotations", "a.jpg", "a.depth.png", "a.semantic.png", "a.layout.txt")
    [record] = load("folder", tmp_path, height=8)
    assert (record.id, record.depth.max(), len(record.layout.floor)) == ("annotations/a", 2, 4)


def test_structured3ds_tree_is_read_and_what_is_not_is_named(tmp_path):
    room = tmp_path / "tree/scene_00000/2D_rendering/1"
    labelled(room / "panorama", "full/rgb_rawlight.png", "full/depth.png", "full/semantic.png", "layout.txt")
    pictures(room, "panorama/full/rgb_coldlight.png", "panorama/full/normal.png", "perspective/full/0/rgb_rawlight.png")
    cache = prepared(tmp_path / "tree")
    assert cache.index[["has_depth", "has_semantic", "has_layout"]].to_numpy().tolist() == [[True, False, True]] * 2
    assert cache.index["house"].nunique() == 1
    assert sorted(name.rpartition("/")[2] for name in unread(cache)) == [
        "normal.png",
        "rgb_rawlight.png",
        "semantic.png",
    ]
    write_text(tmp_path / "tree/classes.txt", "wall\nfloor\ncabinet\n")
    assert (prepared(tmp_path / "tree", first_class=1).read(0).semantic == CLASS_MAP - 1).all()


def test_every_file_that_is_not_read_is_named(tmp_path):
    rooms = pictures(tmp_path / "rooms", "a.jpg", "a_normal.png", "a_depth.jpg", "normals/a.png")
    for name in ("a.txt", "a.json", "a.exr", "a.insp", "more.7z", "depth/a.pfm", "label_cor/a.mat"):
        write_text(rooms / name, "A bright hall")
    write_image(rooms / "masks/a.png", 255 * (CLASS_MAP > 1).astype(np.uint8))
    cache = prepared(rooms)
    every = {path.relative_to(rooms).as_posix() for path in rooms.rglob("*") if path.is_file()}
    assert (list(cache.index["id"]), set(unread(cache))) == (["a"], every - {"a.jpg"})


@pytest.mark.parametrize("kind", ["depth", "semantic"])
def test_a_label_under_an_unknown_name_is_not_taken_for_a_photograph(tmp_path, kind):
    write_label(tmp_path / "a_tiefe.png", kind)
    with pytest.raises(HohonetError, match=f"a_tiefe.png looks like .* NAME.{kind}.png"):
        load("folder", pictures(tmp_path, "a.png"))


def test_broken_links_and_closed_folders_are_damage(tmp_path, monkeypatch):
    rooms, scandir = pictures(tmp_path / "rooms", "a.png", "closed/b.png"), os.scandir
    (rooms / "a.depth.png").symlink_to("gone")
    (rooms / "flat 2").symlink_to("unmounted")

    def refuse(path):  # no permission stops the superuser, who may be running this
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert {reject.id: reject.cause.partition(":")[0] for reject in scan("folder", rooms)[1]} == {
        "a.depth.png": "it is a broken link",
        "closed/": "the folder cannot be read",
        "flat 2": "it is a broken link",
    }
    (rooms / "test").symlink_to("unmounted")
    with pytest.raises(HohonetError, match=r"test in .* belongs to a split, but it is a broken link"):
        scan("folder", rooms)


def test_our_own_outputs_are_ignored(tmp_path):
    rooms = labelled(tmp_path / "rooms", "a.jpg", "a.depth.png", "a.semantic.png", "a.layout.txt")
    before = prepared(rooms)
    write_data_report(before, rooms / "report")
    for out in (rooms, rooms / "predicted"):
        name_outputs("predict", [rooms / "a.jpg"], out, ())
        for path in (out / f"a{ending}" for ending in ENDINGS):
            if not path.exists():
                write_json(path, {"format_version": 1})
    for name in ("scores/scores.parquet", "a.axes.txt", "a+b.json", "a+b.layout.txt", "a+b.plan.png"):
        write_text(rooms / name, "ours")
    after = prepared(pictures(rooms, "scores/gallery.jpg", "a.aligned.png", "level/a.aligned.png"))
    assert (after.description["parts"], len(after.table("rejects")), unread(after)) == (
        before.description["parts"],
        0,
        {},
    )


def test_an_aligned_picture_that_has_the_labels_replaces_its_original(tmp_path):
    write_corners(tmp_path / "rooms/a.aligned.layout.txt", ROOM)
    cache = prepared(pictures(tmp_path / "rooms", "a.jpg", "a.aligned.png", "b.aligned.png"))
    assert (list(cache.index["id"]), list(unread(cache))) == (["a.aligned", "b.aligned"], ["a.jpg"])


def test_a_tagged_crop_and_its_labels_take_their_place_on_the_sphere(tmp_path):
    crop = {"LeftPixels": 0, "TopPixels": 4, "ImageWidthPixels": 32, "ImageHeightPixels": 8}
    fields = "".join(f' GPano:CroppedArea{name}="{value}"' for name, value in crop.items())
    xmp = f'<x xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" GPano:FullPanoWidthPixels="32"{fields}/>'
    Image.linear_gradient("L").resize((32, 8)).save(tmp_path / "a.jpg", xmp=xmp.encode())
    write_image(tmp_path / "a.depth.png", np.full((8, 32), 2000, np.uint16))
    write_image(tmp_path / "a.semantic.png", np.full((16, 32), 3, np.uint8))
    [record] = load("folder", tmp_path, height=16)
    seen = np.repeat([False, True, True, False], 4)
    assert (record.image == read_photo(tmp_path / "a.jpg", 16).image).all()
    assert (record.depth[:, 0] == 2 * seen).all()
    assert (record.semantic[:, 0] == np.where(seen, 3, UNLABELLED)).all()


def test_a_colour_profile_does_not_change_what_a_cache_holds(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    Image.new("RGB", (16, 8), (200, 90, 20)).save(tmp_path / "a.png", icc_profile=swapped)
    assert read_sphere(tmp_path / "a.png").image[0, 0, 0] < 30
    assert load("folder", tmp_path, height=8)[0].image[0, 0].tolist() == [200, 90, 20]


def test_two_fisheyes_are_a_named_reject(tmp_path):
    lens = np.hypot(*np.ogrid[-128:128, -128:128]) < 124
    texture = np.random.default_rng(0).integers(90, 200, (256, 512, 3), np.uint8)
    write_image(tmp_path / "raw.jpg", texture * np.tile(lens, 2)[..., None])
    with pytest.raises(HohonetError, match=r"raw: raw\.jpg .*fisheye"):
        prepare("folder", Source(tmp_path), tmp_path.with_name("fisheyes"), [64], workers=1)


def test_heic_and_avif_are_read_and_a_cylinder_is_named(tmp_path):
    for name in ("a.heic", "b.avif"):
        Image.new("RGB", (64, 32), (200, 90, 20)).save(tmp_path / name)
    assert [abs(record.image - [200, 90, 20]).max() < 6 for record in load("folder", tmp_path)] == [True, True]
    xmp = b'<x xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" GPano:ProjectionType="cylindrical"/>'
    Image.new("RGB", (64, 32)).save(tmp_path / "c.jpg", xmp=xmp)
    with pytest.raises(HohonetError, match=r"c\.jpg is a cylindrical"):
        load("folder", tmp_path)


@pytest.mark.parametrize("names", [["Z"], ["Y"], ["R", "G", "B"], ["ViewLayer.Depth.Z"]])
def test_exr_depth_is_metres_and_a_renderers_huge_number_is_missing(tmp_path, names):
    stored = np.tile(np.float32([1.5, 1e10, 65504, np.inf]), (8, 4))
    others = {"A": METRES} | ({"ViewLayer.Normal.Z": METRES} if "." in names[0] else {})
    write_bytes(tmp_path / "a.exr", exr(dict.fromkeys(names, stored) | others))
    np.save(tmp_path / "a.npy", stored)
    for name in ("a.exr", "a.npy"):
        assert read_depth(SourceFile.at(tmp_path / name), 1000)[0, :4].tolist() == [1.5, 0, 0, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [(exr({"Z": METRES})[:-20], "cut short"), (b"", "cut short"), (exr({"R": METRES, "G": 2 * METRES}), "differ")],
    ids=["cut", "empty", "colours"],
)
def test_an_exr_that_is_no_depth_is_named(tmp_path, content, message):
    write_bytes(tmp_path / "a.exr", content)
    with pytest.raises(HohonetError, match=f"a.exr.*{message}"):
        read_depth(SourceFile.at(tmp_path / "a.exr"), 1000)


def test_one_self_crossing_label_among_110_is_one_named_reject(tmp_path):
    rooms = pictures(tmp_path / "rooms", *(f"{number}.png" for number in range(110)))
    for number in range(110):
        write_corners(rooms / f"{number}.layout.txt", Layout(ROOM.floor[[0, 2, 1, 3]], 2.8) if number == 7 else ROOM)
    cache = prepared(rooms)
    [reject] = cache.table("rejects").itertuples()
    assert (reject.id, "walls cross" in reject.cause) == ("7", True)
    assert sum(layout_of(row).polygon.is_valid for row in cache.index.to_dict("records")) == 109


def clicked(layout, camera):
    """The room's corners in the picture of a camera with this orientation."""
    column, row = layout.to_corners().T
    rays = sphere.angles_to_rays(sphere.column_to_longitude(column, 1024), sphere.row_to_latitude(row, 512))
    return np.column_stack(sphere.rays_to_pixels(rays @ camera.T, 512))


def tilted(degrees, towards):
    return orientation(towards).T @ orientation(pitch=np.radians(degrees)) @ orientation(towards)


@given(st.lists(st.floats(0.8, 5), min_size=4, max_size=4), st.floats(0.6, 35), st.floats(0, 7))
def test_exact_corners_give_back_the_room_at_any_tilt(lengths, degrees, towards):
    left, right, back, front = lengths
    room = Layout(np.array([(-left, -back), (-left, front), (right, front), (right, -back)]), 2.7)
    corners, _ = level_corners(clicked(room, tilted(degrees, towards)), 512)
    assert Layout.from_corners(corners).floor == pytest.approx(room.floor, abs=1e-6)


def test_an_unsteady_hand_is_not_taken_for_a_tilt_and_does_not_hide_one():
    shakes = np.random.default_rng(0).normal(0, 0.5, (200, 8, 2))
    assert sum(level_corners(ROOM.to_corners() + 4 * shake, 512)[1] is not None for shake in shakes) <= 2
    assert sum(level_corners(clicked(ROOM, tilted(3, 1)) + shake, 512)[1] is not None for shake in shakes) >= 198


def test_a_tilted_picture_is_levelled_with_all_its_labels(tmp_path):
    camera, depth = tilted(3, 1), ROOM.depth(128)
    shade = np.dstack([(50 * depth).clip(0, 255).astype(np.uint8)] * 3)
    write_image(tmp_path / "a.png", rotate_panorama(shade, camera))
    np.save(tmp_path / "a.depth.npy", rotate_panorama(depth, camera))
    np.savetxt(tmp_path / "a.layout.txt", clicked(ROOM, camera), fmt="%.0f")
    [record] = load("folder", tmp_path, height=128)
    assert score_layout(read_corners(tmp_path / "a.layout.txt"), ROOM).iou_2d < 0.93
    assert score_layout(record.layout, ROOM).iou_2d > 0.97
    assert abs(record.depth - depth).mean() < 0.015
    assert abs(record.image - shade.astype(int)).mean() < 0.7


@pytest.mark.parametrize(("count", "message"), [(10_000, "at most 4,096 corners"), (100_000, "larger than 1 MB")])
def test_too_many_corners_are_refused(tmp_path, count, message):
    columns = np.linspace(0, 1023, count).repeat(2)
    np.savetxt(tmp_path / "a.txt", np.c_[columns, np.tile([150, 360], count)], fmt="%.2f")
    with pytest.raises(HohonetError, match=f"a.txt.* {message}"):
        read_corners(tmp_path / "a.txt")


def test_a_nested_annotation_is_named(tmp_path):
    write_text(tmp_path / "a.json", json.dumps({"layoutPoints": 0}).replace("0", "[" * 100_000))
    with pytest.raises(HohonetError, match=r"a\.json is nested too deeply"):
        load("folder", pictures(tmp_path, "a.png"))


def test_an_untagged_band_is_placed_by_the_stated_field_of_view(tmp_path):
    write_image(tmp_path / "rooms/band.png", np.full((16, 64, 3), 90, np.uint8))
    write_image(tmp_path / "rooms/band.depth.png", np.full((16, 64), 2000, np.uint16))
    with pytest.raises(HohonetError, match="field of view"):
        prepared(tmp_path / "rooms", height=32)
    depth = prepared(tmp_path / "rooms", height=32, field_of_view="360x90").read(0).depth
    assert depth[:, 0].tolist() == [0] * 8 + [2] * 16 + [0] * 8
