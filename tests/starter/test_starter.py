"""The starter's network and objective, with a tiny encoder that needs no download."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch

import hohonet
from hohonet.architectures.starter.layers import BoundaryHead
from hohonet.architectures.starter.network import StarterConfig
from hohonet.data.augment import Augmentation
from hohonet.data.checks import require_sound
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.models.checkpoints import save_checkpoint
from hohonet.tasks.objective import make_objective
from hohonet.training.batches import Batches
from hohonet.training.evaluator import evaluate
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from small import small_hohonet

CPU = torch.device("cpu")
TASKS = ("depth", "semantic", "layout")


def tiny(**changes):
    return StarterConfig(
        **{"height": 64, "encoder": {"width": 64, "blocks": (1, 2)}, "channels": 8, "latent": 16} | changes
    )


def quick(**changes):
    return Recipe(**{"steps": 2, "learning_rate": 1e-2, "pretrained": False, "precision": "fp32"} | changes)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    generate("folder", folder / "raw", Homes(homes=3, panoramas=4, height=64), workers=1)
    return prepare("folder", Source(folder / "raw"), folder / "cache", [64], options={"house": "folder"}, workers=1)


def test_the_folder_of_homes_has_three_labels_that_agree(cache):
    require_sound(cache)
    assert cache.index["split"].value_counts().to_dict() == {"train": 4, "val": 4, "test": 4}
    records = [cache.read(position) for position in range(len(cache))]
    ratios = [np.median(record.depth / record.layout.depth(64)) for record in records]
    # The corner files leave the camera's height out, so the ratio is that height over 1.6 m.
    assert 1.1 < 1.6 * min(ratios) < 1.6 * max(ratios) < 1.75


def test_it_learns_all_three_tasks_and_leaves_the_encoder_alone(cache):
    before, _ = train(tiny(), quick(steps=1), cache)
    after, _ = train(tiny(), quick(steps=80), cache)
    for name, weight in after.encoder.state_dict().items():
        assert torch.equal(weight, before.encoder.state_dict()[name])
    for task, metric in [("depth", "mae"), ("layout", "rmse")]:
        errors = [evaluate(model, cache, task, ["train"])[metric].mean() for model in (before, after)]
        assert errors[1] < 0.7 * errors[0]
    record = cache.read(cache.select(["train"])[0])
    classes = after(torch.from_numpy(record.image).permute(2, 0, 1)[None] / 255)["semantic"][0].argmax(dim=0)
    assert (classes.numpy() == record.semantic).mean() > 0.7


@pytest.mark.parametrize("tasks", [("depth",), ("semantic", "layout")])
def test_any_of_its_tasks_train_with_augmentation(cache, tasks):
    model, curve = train(tiny(tasks=tasks), quick(augment={"roll": "any", "flip": True, "stretch": 1.5}), cache)
    assert {f"{name}_loss" for name in model.heads} <= curve[-1].keys()
    assert ("depth_loss" in curve[-1]) == ("depth" in tasks)


def test_plain_hohonet_trains_on_three_tasks_at_once(cache):
    _, curve = train(small_hohonet(tasks=TASKS), quick(), cache)
    assert {"depth_loss", "semantic_loss", "boundary_loss", "corner_loss"} <= curve[-1].keys()


@pytest.mark.parametrize(("augmentation", "looks"), [(Augmentation(), 4), (Augmentation(flip=True), 12)])
def test_the_encoder_sees_a_panorama_again_only_if_it_may_have_changed(cache, augmentation, looks):
    model, objective, seen = tiny().build(), make_objective(tiny(), augmentation), []
    model.encoder.register_forward_hook(lambda module, inputs, tokens: seen.append(len(tokens)))
    for batch in Batches(objective, cache, ["train"], 2, seed=0).stream(range(6), CPU):
        objective.forward(model, batch)
    assert sum(seen) == looks


def test_a_checkpoint_loads_and_traces_to_the_same_outputs(tmp_path):
    model, x = tiny().build().eval(), torch.rand(2, 3, 64, 128)
    save_checkpoint(model, tmp_path / "starter.safetensors")
    traced = torch.export.export(hohonet.load_model(tmp_path / "starter.safetensors"), (torch.rand_like(x),)).module()
    outputs = traced(x)
    shapes = {"depth": (1, 64, 128), "semantic": (13, 64, 128), "boundary": (2, 128), "corner": (1, 128)}
    assert {name: value.shape[1:] for name, value in outputs.items()} == shapes
    torch.testing.assert_close(outputs, model(x))


def test_the_ceiling_places_a_wall_whose_foot_is_hidden():
    room = Layout([(-1, 3), (2.5, 3), (2.5, -2), (-1, -2)], height=2.5)
    ceiling, floor = torch.from_numpy(room.boundary(128)).float()
    angle = -torch.from_numpy(sphere.latitudes(128)).float()[:, None]
    logits = -0.5 * ((angle - torch.where(angle < 0, ceiling, floor)) / 0.02) ** 2
    logits[64:, 20:50] = 0
    head = BoundaryHead(8, 128)
    for layer in (head.ceiling, head.floor):
        layer.load_state_dict({"weight": torch.eye(8)[..., None, None], "bias": torch.zeros(8)})
    cells = logits.view(32, 4, 64, 2).permute(3, 1, 0, 2).reshape(1, 8, 32, 64)
    np.testing.assert_allclose(head(cells)[0][0].detach(), room.boundary(256), atol=0.015)


def test_a_narrow_encoder_refuses_the_published_weights():
    with pytest.raises(HohonetError, match="set pretrained to false"):
        tiny().build().load_pretrained()


class HasNothing(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(404)


@pytest.mark.slow
def test_a_failed_download_is_an_error_and_never_a_random_start(tmp_path):
    program = (
        "from hohonet.architectures.starter.layers import *; Dinov2(DinoSettings(blocks=[1]), 32).load_pretrained()"
    )
    with HTTPServer(("127.0.0.1", 0), HasNothing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        result = subprocess.run([sys.executable, "-c", program], env=os.environ | hub, capture_output=True, text=True)
        server.shutdown()
    assert "could not download DINOv2" in result.stderr.splitlines()[-1]


def test_the_encoder_sees_across_the_seam():
    encoder, x = tiny().build().encoder, torch.rand(1, 3, 64, 128)
    seen = []
    encoder.transformer.patch_embed.register_forward_hook(lambda module, inputs, _: seen.append(inputs[0]))
    assert encoder(x).shape[2:] == (4, 8)
    torch.testing.assert_close(seen[0][..., :84], seen[0][..., -84:])


class Columns(torch.nn.Module):
    """Answers with what it is given, so a turn that is not undone shows."""

    def tokens(self, x):
        return torch.nn.functional.avg_pool2d(x, 16)

    def forward(self, x, tokens):
        return {"boundary": x[:, :2, 0], "corner": tokens[:, :1, 0], "rows": x[:, :2, :, ::2].transpose(2, 3)}


def test_turned_tokens_and_pixels_give_outputs_in_the_pictures_own_frame(monkeypatch):
    monkeypatch.setattr("hohonet.architectures.starter.objective.TOKEN_DROPOUT", 0)
    x = torch.arange(8.0).repeat_interleave(16).expand(1, 3, 64, 128)
    objective, batch = make_objective(tiny(), Augmentation()), {"input": x, "item": torch.zeros(1), "gain": 1}
    torch.manual_seed(0)
    for _ in range(12):
        torch.testing.assert_close(objective.forward(Columns(), batch), Columns()(x, Columns().tokens(x)))
