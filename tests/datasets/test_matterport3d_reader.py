import shutil
from collections import Counter

import cv2
import numpy as np
import pytest

from hohonet.data.checks import depth_agreement, fit_floor
from hohonet.data.images import write_image
from hohonet.data.source import Source, SourceFile
from hohonet.datasets.matterport3d.reader import ablation_splits, official_splits
from hohonet.datasets.matterport3d.skybox import find_skyboxes, read_skybox
from hohonet.datasets.matterport3d.views import View, in_skybox_frame, read_rigs, register_depth
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import estimate_alignment
from hohonet.geometry.rotation import orientation
from hohonet.geometry.sphere import pixel_rays, rays_to_angles
from matterport_rig import HOUSE, UUID, write_real_conf
from sources import SAVED_AS, load, scan, synthetic


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(synthetic("matterport3d"), tmp_path / "source")


def summary(folder):
    return [
        (r.id, r.split, r.subsets, r.image.tobytes(), r.depth.tobytes())
        for r in load("matterport3d", folder, height=16)
    ]


def to_walls(origin, rays):
    """How many of its lengths each ray goes to leave a box."""
    return (np.where(rays > 0, (0.8, 2, 1.1) - origin, (-1.5, -3, -1.4) - origin) / rays).min(axis=-1)


def test_views_off_the_centre_give_the_centres_ray_distance(tmp_path):
    world, rig, files = orientation(1, 0.02, -0.01), {}, {}
    for camera, pitch in enumerate((41, 0, -41)):
        for stop in range(6):
            axes = orientation(*np.radians([60 * stop - 30, pitch]))
            position = 0.01 * axes[1] + (0, 0, 0.06 * (1 - camera))
            # The principal point is 6 rows above the middle: 133.5 from the bottom is 121.5 from the top.
            right, down = np.meshgrid((np.arange(320) - 155) / 269, (np.arange(256) - 121.5) / 269)
            rays = np.stack([right, np.ones_like(right), -down], axis=-1) @ axes
            write_image(
                path := tmp_path / f"{camera}{stop}.png", np.rint(4000 * to_walls(position, rays)).astype(np.uint16)
            )
            rig[camera, stop] = View((269, 269), (155, 133.5), axes @ world, position @ world + (5, 6, 1))
            files[camera, stop] = SourceFile.at(path)
    depth = register_depth(rig, files, 64)
    assert depth[12:52].all()
    assert not depth[:6].any()
    assert np.abs(depth / to_walls(np.zeros(3), pixel_rays(64)) - 1)[depth > 0].max() < 0.01


def test_the_official_zips_read_as_their_contents(source, tmp_path):
    for folder in source.glob("*/*"):
        archive = tmp_path / "packed/v1/scans" / folder.relative_to(source)
        shutil.make_archive(archive, "zip", source, folder.relative_to(source))
    for path in source.glob("scenes_*"):
        shutil.copy(path, tmp_path / "packed")
    assert summary(tmp_path / "packed") == summary(source)
    assert Counter(split for _, split, *_ in summary(source)) == {"train": 4, "val": 2, "test": 2}


@pytest.mark.parametrize("way", SAVED_AS)
def test_lists_and_cameras_however_they_were_saved(source, way):
    def read():
        rigs = read_rigs(SourceFile.at(conf))
        views = [(v.focal, v.centre, v.axes.tolist(), v.position.tolist()) for r in rigs.values() for v in r.values()]
        return list(rigs), views, official_splits(Source(source))

    conf = min(source.glob("*/*/*.conf"))
    before = read()
    for path in (conf, *source.glob("scenes_*")):
        path.write_bytes(SAVED_AS[way](path.read_text()).encode())
    assert read() == before


def test_a_house_alone_keeps_its_split_and_has_none_without_lists(source):
    whole, house = summary(source), (source / "scenes_train.txt").read_text().split()[0]
    assert summary(source / house) == [row for row in whole if row[0].startswith(house)]
    assert {row[2] for row in whole} == {(), ("ablation/train",), ("ablation/test",)}
    for path in source.glob("scenes_*"):
        path.unlink()
    assert {row[1:3] for row in summary(source)} == {("unassigned", ())}


def test_damage_is_named(source):
    first, second, third, fourth = sorted(path for path in source.iterdir() if path.is_dir())
    conf = next(first.glob("*/*.conf"))
    conf.write_text(conf.read_text().replace(".", ","))
    min(second.glob("*/*_d2_3.png")).unlink()
    min(third.glob("*/*_skybox4_sami.jpg")).write_bytes(b"")
    shutil.copy(face := min(fourth.glob("*/*.jpg")), face.with_name(f"{'0' * 32}_skybox0_sami.jpg"))
    samples, rejects = scan("matterport3d", source)
    assert [reject.by_rule for reject in rejects] == [False, False, True]
    assert ".conf, line 6: expected 9 numbers with decimal points" in rejects[0].cause
    with pytest.raises(HohonetError, match="depth view 2_3 is missing"):
        samples[0].load(16)
    with pytest.raises(HohonetError, match=r"skybox4_sami\.jpg is not a picture"):
        samples[2].load(16)


@pytest.mark.parametrize("form", ["unifuse", "bifuse"])
def test_ready_made_panoramas(tmp_path, form):
    records = load("matterport3d", synthetic("matterport3d"))
    for record in records:
        house = tmp_path / record.house
        if form == "unifuse":
            write_image(house / f"pano_skybox_color/{record.room}.jpg", record.image)
            write_image(house / f"pano_color/{record.room}.jpg", record.image * 0)
            write_image(house / f"pano_depth/{record.room}.png", np.rint(record.depth * 4000).astype(np.uint16))
        else:
            write_image(house / record.room / "color.jpg", record.image)
            np.save(house / record.room / "depth.npy", np.where(record.depth > 0, record.depth.astype(float), 0.01))
        # Whoever made them may have kept the cameras and deleted the views.
        cameras = f"{record.house}/undistorted_camera_parameters"
        shutil.copytree(synthetic("matterport3d") / cameras, tmp_path / cameras, dirs_exist_ok=True)
    for made, record in zip(load("matterport3d", tmp_path), records, strict=True):
        assert made.id == record.id
        assert form in made.notes[0]
        assert np.abs(made.depth - record.depth).max() < 2e-4
        assert np.abs(made.image.astype(int) - record.image).mean() < 4


def test_the_real_splits(reference):
    splits = official_splits(Source(reference / "data/matterport3d/splits"))
    assert Counter(splits.values()) == {"train": 61, "val": 11, "test": 18}
    assert Counter(ablation_splits(splits).values()) == {"train": 41, "test": 20}
    assert ablation_splits(dict(reversed(splits.items()))) == ablation_splits(splits)


def test_real_poses_give_the_rigs_angles(reference):
    [rig] = read_rigs(SourceFile.at(reference / "data/matterport3d/1LXtFkjw3qL_first12.conf")).values()
    yaw, pitch = np.degrees(rays_to_angles(np.array([view.axes[1] for view in in_skybox_frame(rig).values()])))
    assert yaw == pytest.approx([-30, 30, 90, 150, -150, -90] * 2, abs=1)
    assert pitch == pytest.approx([41.34] * 6 + [-0.15] * 6, abs=0.05)


def test_the_real_skybox_has_no_seams(reference):
    # At the faces' own resolution: between coarser pixels, the room's detail would count as a seam.
    image = read_skybox(find_skyboxes(Source(reference / "data/matterport3d/scans"))[UUID], 2048)
    axis = np.abs(pixel_rays(2048)).argmax(axis=-1)
    steps = [cv2.absdiff(image, np.roll(image, 1, way))[1:][(axis != np.roll(axis, 1, way))[1:]] for way in (0, 1)]
    assert np.concatenate(steps).mean() < 3


def test_the_real_panorama(reference, tmp_path):
    [record] = load("matterport3d", reference / "data/matterport3d/scans", write_real_conf(tmp_path), height=512)
    assert record.id == f"{HOUSE}/{UUID}"
    assert (record.depth > 0).mean() == pytest.approx(0.66, abs=0.01)
    assert fit_floor(record.depth).camera_height == pytest.approx(1.39, abs=0.02)
    scores = depth_agreement(record.image, record.depth)
    assert scores[0] == scores.max() > 8
    axes = [(0.9141, -0.4056, -0.0039), (0.4056, 0.9140, 0.0089), (0.0006, -0.0100, 0.9999)]
    assert np.degrees(np.linalg.norm(estimate_alignment(record.image) - axes, axis=1)).max() < 1
