import numpy as np
import pytest
import torch
from torch.nn.functional import elu

from hohonet.architectures.psmnet.layers import HEADS, LinearAttention
from hohonet.architectures.psmnet.network import PSMNetConfig
from hohonet.architectures.psmnet.pose import DESCRIPTOR, Candidates, SearchHead, edge_axes
from hohonet.data.augment import unit_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.geometry.floor_view import FloorView, undo_pose
from hohonet.geometry.polygons import edge_facings, off_axis, room_yaw
from hohonet.training.evaluator import evaluate
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from small import small_psmnet

PAPER_FORM = {"pose_head": "regression", "skips": False, "shared_encoder": True}


@pytest.mark.parametrize("changes", [PAPER_FORM, {}])
def test_every_weight_learns_but_the_layout_does_not_train_the_pose_head(changes):
    torch.manual_seed(0)
    model = small_psmnet(**changes).build()
    outputs = model(*torch.rand(2, 2, 3, 32, 64), torch.rand(2, 3))
    assert (outputs["joint"].shape, outputs["floors"].shape) == ((2, 1, 64, 64), (2, 2, 32, 64))
    (outputs["joint"].sum() + outputs["floors"].sum()).backward(retain_graph=True)
    assert all(weight.grad is None for weight in model.pose_head.parameters())
    outputs["pose"].sum().backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


def test_the_default_has_the_papers_shapes():
    with torch.device("meta"):
        model = PSMNetConfig().build()
        third = model.encoder(torch.empty(2, 3, 512, 512))[-1]
        assert third.shape == (2, 256, 64, 64)
        assert model.encoder.layer4(third).shape == (2, 512, 16, 16)
    assert model.pose_head.layers[-1].in_features == 227
    assert model.panorama_decoder.head.in_channels == 16


def test_a_narrow_network_refuses_imagenet_weights():
    with pytest.raises(HohonetError, match="pretrained to false"):
        small_psmnet().build().load_pretrained()


def test_linear_attention_equals_its_quadratic_form():
    torch.manual_seed(0)
    layer, (x, source) = LinearAttention(16), torch.randn(2, 1, 5, 16)
    query, key, value = (
        tokens.view(5, HEADS, 2)
        for tokens in (elu(layer.query(x)) + 1, elu(layer.key(source)) + 1, layer.value(source))
    )
    weights = torch.einsum("ihc,jhc->hij", query, key)
    message = torch.einsum("hij,jhc->ihc", weights / weights.sum(dim=2, keepdim=True), value).reshape(1, 5, 16)
    expected = x + layer.change_norm(layer.mix(torch.cat([x, layer.message_norm(layer.merge(message))], dim=-1)))
    torch.testing.assert_close(layer(x, source), expected, atol=1e-4, rtol=1e-4)


def test_shares_of_the_candidates_average_to_the_correction():
    candidates, corrections = Candidates(FloorView(96)), torch.tensor([[0.1, -0.33, 0.5], [0.0, 0.4, -0.02]])
    torch.testing.assert_close(candidates.shares(corrections) @ candidates.corrections, corrections)


@pytest.mark.parametrize("candidate", [3, 140, 311])
def test_the_search_finds_the_correction_between_two_views_of_one_pattern(candidate):
    torch.manual_seed(0)
    head, rough = SearchHead(8, FloorView(96)), torch.tensor([[1.0, -0.7, 2.0]])
    true, points = rough + head.candidates.corrections[candidate], head.candidates.cells.points()[None]
    waves = 2 * torch.randn(2, DESCRIPTOR)
    anchor, other = ((undo_pose(pose, points) @ waves).sin().mT.reshape(1, -1, 48, 48) for pose in (true, rough))
    assert head._floors_agree(anchor, other, rough).argmax() == candidate


def test_edges_give_the_rooms_axes_before_any_training(synthetic_cache):
    cache = synthetic_cache("zind")
    records = [cache.read(position) for position in cache.select(["all"], ["layout"])]
    images = unit_image(torch.from_numpy(np.stack([record.image for record in records])))
    cos, sin = edge_axes(images, torch.zeros(len(images), 1, 32, 64)).T.numpy()
    errors = off_axis(-np.arctan2(sin, cos) / 4, np.array([room_yaw(*edge_facings(r.layout.floor)) for r in records]))
    assert np.degrees(np.median(abs(errors))) < 3


@pytest.mark.slow
def test_a_step_at_the_papers_size(synthetic_cache, tmp_path):
    cache = prepare("zind", Source(synthetic_cache("zind").folder.parent / "raw"), tmp_path / "cache", [512], workers=1)
    _, curve = train(PSMNetConfig(), Recipe(steps=1, batch=1, pretrained=False), cache)
    assert 0 < curve[0]["loss"] < 100


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "steps"), [(PAPER_FORM, 1100), ({}, 500)])
def test_it_fits_four_rooms(changes, steps, tmp_path):
    generate("zind", tmp_path / "raw", Homes(homes=4, panoramas=2, height=64), workers=1)
    cache = prepare("zind", Source(tmp_path / "raw"), tmp_path / "cache", [64], workers=1)
    config = small_psmnet(height=64, view_size=96, width=16, **changes)
    model, _ = train(config, Recipe(steps=steps, learning_rate=2e-3, warmup=0.05, pretrained=False), cache, ["all"])
    scores = evaluate(model, cache, "two_view", ["all"], ["true-pose"])
    assert len(scores) == 4
    assert scores["iou_2d"].mean() >= 0.9
