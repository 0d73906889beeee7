import shutil

import numpy as np
import pytest

from hohonet.data.cache import Cache
from hohonet.data.checks import check_cache, require_sound
from hohonet.data.images import read_values, write_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.geometry.rotation import orientation
from hohonet.geometry.sphere import pixel_rays
from matterport_rig import write_real_conf
from sources import synthetic

RAYS = pixel_rays(64)
VIEWS = np.array([orientation(*np.radians([30 + 60 * y, pitch]))[1] for y in range(6) for pitch in (41, 0, -41)])


def scaled(factor):
    return lambda depth: np.where(depth == 65535, depth, np.rint(depth * factor)).astype(np.uint16)


def turned(pixels):
    return np.roll(pixels, pixels.shape[1] // 6, axis=1)


def spoiled(dataset, folder, pattern, spoil):
    source = shutil.copytree(synthetic(dataset), folder / "source")
    for path in source.glob(pattern):
        write_image(path, spoil(read_values(path)))
    return Source(source)


@pytest.mark.parametrize("dataset", ["stanford2d3d", "zind", "matterport3d", "matterport_layout"])
@pytest.mark.parametrize("height", [32, 64])
def test_sound_data_passes(tmp_path, dataset, height):
    findings = check_cache(prepare(dataset, Source(synthetic(dataset)), tmp_path / "cache", [height], workers=1))
    assert any("turn" in finding.name for finding in findings)
    assert [finding for finding in findings if not finding.passed] == []


@pytest.mark.parametrize(
    ("kind", "spoil", "message"),
    [
        pytest.param("depth", scaled((RAYS @ VIEWS.T).max(axis=-1)), "Floor off its plane", id="z-depth of 18 views"),
        pytest.param("depth", scaled(np.abs(RAYS).max(axis=-1)), "Floor off its plane", id="z-depth of a cube"),
        pytest.param("depth", scaled(1000 / 512), "Floor below the camera", id="millimetres"),
        pytest.param("depth", turned, "depth on colour.* by (59|62)°", id="depth turned by 60°"),
        pytest.param("depth", np.fliplr, "depth on colour.* mirrored", id="depth mirrored"),
        pytest.param("semantic", turned, "semantic on colour", id="labels turned by 60°"),
        pytest.param("semantic", lambda labels: labels[..., ::-1], "Labelled floor", id="red for blue"),
        pytest.param("semantic", lambda labels: labels[..., [0, 2, 1]], "Labelled floor", id="green for blue"),
        pytest.param("semantic", np.flipud, "above the horizon", id="labels upside down"),
    ],
)
def test_a_planted_fault_leaves_no_cache(tmp_path, kind, spoil, message):
    source = spoiled("stanford2d3d", tmp_path, f"*/pano/{kind}/*.png", spoil)
    with pytest.raises(HohonetError, match=message):
        prepare("stanford2d3d", source, tmp_path / "cache", [64], check=require_sound, workers=1)
    assert not (tmp_path / "cache").exists()


def test_layouts_turned_by_60_degrees_are_caught(tmp_path):
    source = spoiled("zind", tmp_path, "*/panos/*.jpg", turned)
    with pytest.raises(HohonetError, match="layout on colour"):
        prepare("zind", source, tmp_path / "cache", [64], check=require_sound, workers=1)


@pytest.mark.parametrize(
    ("column", "value", "name"),
    [("split", "val", "Houses in two splits"), ("subsets", ["fold2/val"], "Houses in two splits of fold2")],
)
def test_a_house_in_two_splits_is_caught(tmp_path, column, value, name):
    cache = prepare("stanford2d3d", Source(synthetic("stanford2d3d")), tmp_path / "cache", [64], workers=1)
    cache.index[column] = [value, *cache.index[column][1:]]
    assert [(finding.name, finding.value) for finding in check_cache(cache) if not finding.passed] == [(name, 1)]


@pytest.mark.parametrize("dataset", ["zind", "matterport3d", "matterport_layout"])
def test_the_real_files_pass(tmp_path, reference, dataset):
    data, scans = reference / "data", reference / "data/matterport3d/scans"
    source = {
        "zind": Source(data / "zind/homes"),
        "matterport3d": Source(scans, [write_real_conf(tmp_path / "conf")]),
        "matterport_layout": Source(data / "matterport_layout", [scans]),
    }[dataset]
    findings = check_cache(prepare(dataset, source, tmp_path / "cache", [128], workers=1))
    assert all(finding.passed for finding in findings)
    assert next(finding.value for finding in findings if "turn" in finding.name) < 0


@pytest.mark.parametrize("factor", [0.1, 1000 / 512])
def test_one_split_in_other_units_is_caught(tmp_path, factor):
    source = spoiled("stanford2d3d", tmp_path, "area_5*/pano/depth/*.png", scaled(factor))
    with pytest.raises(HohonetError, match="Floor below the camera, in test"):
        prepare("stanford2d3d", source, tmp_path / "cache", [64], check=require_sound, workers=1)


def test_each_real_room_passes_alone(tmp_path, reference):
    cache = prepare("zind", Source(reference / "data/zind/homes"), tmp_path / "cache", [256], workers=1)
    for alone in np.eye(len(cache), dtype=bool):
        one = Cache(cache.folder)
        one.index = cache.index[alone].reset_index(drop=True)
        assert [finding for finding in check_cache(one) if not finding.passed] == []


def test_a_lead_that_one_layout_may_have_by_chance_fails_eight(tmp_path):
    cache = prepare("zind", Source(synthetic("zind")), tmp_path / "cache", [64], workers=1)
    few = Cache(cache.folder)
    few.index = cache.index[:1]
    assert [found.high for some in (cache, few) for found in check_cache(some) if "turn" in found.name] == [1, 4.5]
