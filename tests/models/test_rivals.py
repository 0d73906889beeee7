import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from hohonet.architectures.layoutnet.network import line_maps
from hohonet.data.cache import INDEX, Cache
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.models.network import parse_architecture
from hohonet.training.evaluator import evaluate
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train

RIVALS = {
    "horizonnet": {"hidden": 64, "dropout": 0},
    "led2net": {"hidden": 64, "dropout": 0},
    "dulanet": {"decoder_channels": 128, "dropout": 0},
    "layoutnet": {"decoder_channels": 64},
    "atlantanet": {"view_size": 64, "channels": 128, "decoder_channels": 64, "dropout": 0},
}
SMALL = RIVALS | {"hohonet": {"channels": 128, "feed_forward": 128, "latent": 64}}
AUGMENT = {"roll": "any", "flip": True, "gamma": 2, "stretch": 2}


def small(name):
    return parse_architecture({"name": name, "tasks": ["layout"], "height": 64, "backbone": "resnet18"} | SMALL[name])


@pytest.mark.parametrize("name", RIVALS)
def test_a_wrong_input_size_is_refused(name):
    with torch.device("meta"), pytest.raises(HohonetError, match=r"shape \(3, 64, 128\)"):
        small(name).build()(torch.zeros(1, 3, 128, 256))


def test_reading_a_config_does_not_import_torchvision():
    script = (
        "import sys; from hohonet.models.network import parse_architecture;"
        f"[parse_architecture({{'name': name}}).describe() for name in {list(RIVALS)}];"
        "sys.exit('torchvision' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("yaw", [0.0, 0.5])
def test_line_maps_sort_edges_by_the_rooms_axes(yaw):
    rays = sphere.angles_to_rays(sphere.longitudes(256) - yaw, sphere.latitudes(128)[:, None])
    x, y, z = np.moveaxis(rays, -1, 0)
    # Each picture is a fan of soft stripes that run to one axis.
    for channel, (first, second) in enumerate([(x, y), (x, z), (y, z)]):
        stripes = 0.5 + 0.5 * np.tanh(3 * np.sin(4 * np.arctan2(first, second)))
        totals = line_maps(torch.from_numpy(stripes).float().expand(1, 3, -1, -1)).sum(dim=(0, 2, 3))
        assert totals[channel] > 0.7 * totals.sum()


@pytest.fixture(scope="module")
def large_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    generate("matterport_layout", folder / "raw", Homes(homes=1, panoramas=1, height=512), workers=1)
    return prepare("matterport_layout", Source(folder / "raw"), folder / "cache", [512], workers=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_a_step_at_the_papers_size(name, large_cache):
    backbone = {"backbone": "resnet34"} if name == "hohonet" else {}
    config = parse_architecture({"name": name, "tasks": ["layout"]} | backbone)
    model, curve = train(config, Recipe(steps=1, batch=1, pretrained=False, augment=AUGMENT), large_cache, ["all"])
    assert config.height == 512
    assert curve[0]["loss"] > 0
    assert all(weight.isfinite().all() for weight in model.parameters())


@pytest.fixture(scope="module")
def four_rooms(synthetic_cache, tmp_path_factory):
    """The split `four`: of the rooms that are wholly in sight, those with the most corners."""
    cache = synthetic_cache("matterport_layout")
    layouts = [cache.read(position).layout for position in range(len(cache))]
    index = cache.index.assign(corners=[len(layout.floor) for layout in layouts])
    in_sight = index[[layout.visible().polygon.area > 0.99 * layout.polygon.area for layout in layouts]]
    chosen = in_sight.drop_duplicates("house").nlargest(4, "corners").index
    folder = shutil.copytree(cache.folder, tmp_path_factory.mktemp("four") / "cache")
    cache.index.assign(split=np.where(index.index.isin(chosen), "four", "rest")).to_parquet(folder / INDEX)
    return Cache(folder)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_four_rooms_are_fitted(name, four_rooms, record_property):
    recipe = Recipe(steps=200, learning_rate=2e-3, warmup=0.1, pretrained=False)
    blind = parse_architecture({"name": "blind", "tasks": ["layout"], "height": 64})
    seeing, guessing = (
        evaluate(train(config, recipe, four_rooms, ["four"])[0], four_rooms, "layout", ["four"])["iou_2d"]
        for config in (small(name), blind)
    )
    record_property("iou_2d", seeing.mean())
    assert len(seeing) == 4
    assert guessing.mean() < 0.7
    assert seeing.mean() >= 0.9
