import json
import shutil
from collections import Counter

import numpy as np
import pytest

from hohonet.data.checks import layout_agreement, turns_of
from hohonet.data.images import read_image, write_image
from hohonet.data.label_files import read_annotation
from hohonet.data.source import Source, SourceFile
from hohonet.datasets.matterport3d.skybox import YAW_AND_PITCH
from hohonet.errors import HohonetError
from hohonet.geometry.rotation import Pinhole, orientation
from hohonet.geometry.sphere import longitude_of
from sources import SAVED_AS, load, scan, synthetic


@pytest.fixture(scope="module")
def records():
    return load("matterport_layout", synthetic("matterport_layout", 128), height=128)


@pytest.fixture(scope="module")
def clearest(records):
    def lead(record):
        fits = layout_agreement(record.image, record.layout)[::64]
        return fits[0] - fits[1:].max()

    return max(records, key=lead)


@pytest.fixture
def labels(tmp_path):
    ignore = shutil.ignore_patterns("*.jpg")
    return shutil.copytree(synthetic("matterport_layout", 128), tmp_path / "source", ignore=ignore)


def best_turn(record):
    scores = layout_agreement(record.image, record.layout)
    return np.degrees(turns_of(scores)[scores.argmax()])


def write_skybox(folder, record, image, yaw):
    for face, angles in enumerate(YAW_AND_PITCH):
        camera = Pinhole.square(96, np.pi / 2, orientation(*np.radians(angles)) @ orientation(np.radians(yaw)))
        write_image(folder / f"{record.room}_skybox{face}_sami.jpg", camera.view(image))


def test_labels_lie_on_the_aligned_walls(records):
    assert Counter(record.split for record in records) == {"train": 4, "val": 2, "test": 2}
    assert np.median([abs(best_turn(record)) for record in records]) < 1.5
    assert not any(record.notes for record in records)


@pytest.mark.parametrize("turns", range(4))
def test_a_ready_picture_is_turned_back_to_its_label(labels, clearest, turns):
    write_image(labels / f"image_up/{clearest.house}_{clearest.room}.png", np.roll(clearest.image, -64 * turns, axis=1))
    [record] = load("matterport_layout", labels, height=128)
    assert np.array_equal(record.image, clearest.image)
    assert record.notes == ((f"turned by {90 * turns}° to fit its label",) if turns else ())


@pytest.mark.parametrize("yaw", [46, -46])
def test_a_skybox_just_past_the_diagonal_faces_its_label(labels, clearest, yaw):
    write_skybox(labels, clearest, clearest.image, yaw)
    [record] = load("matterport_layout", labels, height=128)
    differences = [
        np.abs(np.roll(record.image, k, axis=1).astype(int) - clearest.image).mean() for k in range(-128, 128)
    ]
    assert abs(np.argmin(differences) - 128) <= 1
    assert len(record.notes) == 1


def test_a_blank_skybox_is_rejected(labels, clearest):
    write_skybox(labels, clearest, clearest.image * 0, 0)
    with pytest.raises(HohonetError, match="too few straight lines"):
        load("matterport_layout", labels)


@pytest.mark.parametrize("way", SAVED_AS)
def test_lists_however_they_were_saved(labels, clearest, way):
    write_image(labels / f"{clearest.house}_{clearest.room}.png", clearest.image)
    for path in labels.glob("data_list/*"):
        path.write_bytes(SAVED_AS[way](path.read_text()).encode())
    assert load("matterport_layout", labels)[0].split == clearest.split


def test_a_label_keeps_hidden_corners_and_names_what_it_lacks(tmp_path):
    floor = [[-2, -1], [-2, 4], [5, 4], [5, 2], [1, 2], [1, -1]]
    label = {"cameraHeight": 1.6, "layoutPoints": {"points": [{"xyz": [x, 0.3, -y]} for x, y in floor]}}
    (path := tmp_path / "label.json").write_text(json.dumps(label | {"layoutHeight": 3}), encoding="utf-16")
    assert read_annotation(SourceFile.at(path)).floor.tolist() == floor
    path.write_text(json.dumps(label))
    with pytest.raises(HohonetError, match=r"label\.json has no 'layoutHeight'"):
        read_annotation(SourceFile.at(path))


def test_all_the_real_labels(reference, tmp_path):
    folder = reference / "data/matterport_layout"
    files = [file for file in Source(folder).files if file.name.endswith("_label.json")]
    for file in files:
        (tmp_path / file.path.name.replace("_label.json", ".png")).touch()
    samples, rejects = scan("matterport_layout", folder, tmp_path)
    assert (len(samples), rejects) == (2295, [])
    counts = Counter()
    for sample in samples:
        _, label, (*_, split) = sample.load.args
        floor = read_annotation(label).floor
        counts[split, min(len(floor), 10)] += 1
        u = np.array([point["coords"][0] for point in label.read_json()["layoutPoints"]["points"]])
        assert np.abs(np.exp(1j * longitude_of(floor)) + np.exp(2j * np.pi * u)).max() < 1e-4
    published = {"train": [841, 371, 225, 210], "val": [108, 46, 21, 15], "test": [262, 84, 63, 49]}
    assert {split: [counts[split, corners] for corners in (4, 6, 8, 10)] for split in published} == published


def test_real_labels_lie_on_their_walls(reference):
    folder = reference / "data/matterport_layout"
    ready, stitched = load("matterport_layout", folder, reference / "data/matterport3d/scans", height=512)
    assert np.array_equal(ready.image, read_image(next(folder.glob("*.png"))))
    assert abs(best_turn(ready)) < 1.5
    assert abs(best_turn(stitched)) < 1.5
    assert ready.notes == stitched.notes == ()
