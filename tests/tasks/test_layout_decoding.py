import numpy as np
import pytest
import torch
from scipy.special import logit

from hohonet.architectures.layoutnet.decoding import refine_layout
from hohonet.data.augment import Augmentation
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.models.network import parse_architecture
from hohonet.tasks.layout.decoding import make_decoder
from hohonet.tasks.layout.metrics import LayoutSummary, score_layout
from hohonet.tasks.objective import make_objective

MODELS = ["horizonnet", "led2net", "dulanet", "layoutnet", "atlantanet"]
# No mirror or turn of this room about its camera resembles it.
ELL = Layout([(-1.2, -1), (-1.2, 4), (0.9, 4), (0.9, 1.5), (3, 1.5), (3, -1)], 2.8)
HIDDEN_WING = Layout([(-2, -1.5), (-2, 4.5), (4, 4.5), (4, 2), (1.5, 2), (1.5, -1.5)], 3.0)
BAY = Layout([(-2, -1.5), (-2, 0.5), (0, 2.5), (3, 2.5), (3, -1.5)], 2.8)


def configure(name, height):
    return parse_architecture({"name": name, "height": height})


def targets_of(config, room):
    targets = make_objective(config, Augmentation()).layout_targets(room)
    return {name: np.asarray(value, np.float32) for name, value in targets.items()}


def perfect_outputs(config, room):
    targets = targets_of(config, room)
    if config.name == "led2net":
        coarse = np.arctan2(targets["planes"], targets["distance"]) * np.float32([[-1], [1]])
        return {"coarse_boundary": coarse}
    return {
        name: value if name in ("boundary", "height") else logit(value.clip(1e-3, 1 - 1e-3))
        for name, value in targets.items()
    }


def decode(name, room, protocol, height=256):
    config = configure(name, height)
    return make_decoder(config).decode(perfect_outputs(config, room), protocol)


@pytest.mark.parametrize("protocol", LayoutSummary.protocols)
@pytest.mark.parametrize("name", MODELS)
def test_perfect_outputs_give_the_room_back(name, protocol):
    room = decode(name, ELL, protocol)
    # LayoutNet's targets are blurred by 7°, which rounds corners off until its own post-processing restores them.
    blurred = name == "layoutnet" and protocol != "manhattan"
    assert score_layout(room, ELL).iou_3d > (0.92 if blurred else 0.95)
    assert room.camera_height == 1.6
    if protocol == "manhattan":
        assert len(room.floor) == 6


@pytest.mark.parametrize("name", MODELS)
def test_the_fit_follows_the_nearest_wall(name):
    assert score_layout(decode(name, HIDDEN_WING, "fitted"), HIDDEN_WING.visible()).iou_2d > 0.93


def test_atlantanet_keeps_what_the_camera_cannot_see():
    assert score_layout(decode("atlantanet", HIDDEN_WING, "raw"), HIDDEN_WING).iou_2d > 0.95


@pytest.mark.parametrize("name", MODELS)
def test_only_atlantanet_publishes_slanted_walls(name):
    floor = decode(name, BAY, "manhattan").floor
    slant = np.abs(floor - np.roll(floor, 1, axis=0)).min(axis=1).max()
    assert slant > 1.5 if name == "atlantanet" else slant < 1e-4


def test_atlantanet_takes_the_floor_when_the_ceiling_is_in_pieces():
    config = configure("atlantanet", 128)
    outputs = perfect_outputs(config, ELL)
    outputs["plans"][0, 100:108] = -7
    assert score_layout(make_decoder(config).decode(outputs, "raw"), ELL).iou_2d > 0.95


def test_layoutnet_slides_misplaced_walls_onto_the_edges():
    targets = targets_of(configure("layoutnet", 128), ELL)
    start = Layout(ELL.floor * [1.15, 0.9] + 0.1, 2.7)
    with torch.inference_mode():
        refined = refine_layout(start, np.concatenate([targets["edges"][1:], targets["corners"]]))
    assert score_layout(start, ELL).iou_2d < 0.8
    # The authors' optimiser, whose 100 steps do not converge either, gets 0.903 from this start.
    assert score_layout(refined, ELL).iou_2d == pytest.approx(0.903, abs=0.01)


@pytest.mark.parametrize("name", MODELS)
def test_meaningless_outputs_still_give_a_valid_room(name):
    config, rng = configure(name, 64), np.random.default_rng(0)
    shapes = {key: value.shape for key, value in perfect_outputs(config, ELL).items()}
    for fill in (np.nan, -50, 50, None):
        outputs = {
            key: np.float32(rng.normal(size=shape) if fill is None else np.full(shape, fill))
            for key, shape in shapes.items()
        }
        for protocol in LayoutSummary.protocols:
            assert make_decoder(config).decode(outputs, protocol).polygon.is_valid


@pytest.mark.parametrize("name", MODELS)
def test_the_loss_is_least_for_the_true_room(name):
    config = configure(name, 64)
    batch = {key: torch.from_numpy(value)[None] for key, value in targets_of(config, ELL).items()}

    def loss(room):
        outputs = {key: torch.from_numpy(value)[None] for key, value in perfect_outputs(config, room).items()}
        return sum(make_objective(config, Augmentation()).losses(outputs, batch).values())

    others = [Layout(ELL.floor * [-1, 1], 2.8), Layout(ELL.floor * 1.1, 2.8), Layout(ELL.floor, 3.0)]
    assert loss(ELL) < min(map(loss, others))


def test_an_unknown_protocol_is_named():
    with pytest.raises(HohonetError, match="did you mean 'manhattan'"):
        decode("horizonnet", ELL, "manhatan")


def test_plan_targets_lie_where_the_views_show_the_room():
    surfaces = torch.from_numpy(targets_of(configure("dulanet", 128), ELL)["surfaces"])[None]
    atlantanet = configure("atlantanet", 64)
    ceiling, floor = targets_of(atlantanet, ELL)["plans"]
    for up, plan in [(True, ceiling), (False, floor), (True, targets_of(configure("dulanet", 128), ELL)["plan"][0])]:
        seen = atlantanet.view.project(surfaces, up=up)[0, 0].numpy()
        assert np.minimum(seen, plan).sum() > 0.88 * np.maximum(seen, plan).sum()
