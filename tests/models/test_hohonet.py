import itertools
import json

import pytest
import torch
import torchvision
from safetensors.torch import save_file
from scipy.fft import dct

import hohonet
from hohonet.errors import HohonetError
from hohonet.models.backbone import backbone_class
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.columns import basis_matrix
from hohonet.models.layers import WrapConv2d, WrapUpsample
from small import small_hohonet


@pytest.mark.parametrize(
    ("compression", "refinement"), list(itertools.product(["ehc", "hc"], ["none", "bilstm", "mhsa"]))
)
def test_every_variant_gives_every_output_at_an_odd_size(compression, refinement):
    tasks = ("depth", "semantic", "layout")
    model = small_hohonet(tasks=tasks, compression=compression, refinement=refinement, height=48, input="rgbd").build()
    shapes = {name: tuple(value.shape) for name, value in model(torch.rand(2, 4, 48, 96)).items()}
    assert shapes == {
        "depth": (2, 1, 48, 96),
        "semantic": (2, 13, 48, 96),
        "boundary": (2, 2, 96),
        "corner": (2, 1, 96),
    }


def test_turning_the_panorama_turns_the_prediction():
    model, x = small_hohonet(backbone="simple", refinement="none").build().eval(), torch.rand(1, 3, 32, 64)
    depth = model(x)["depth"]
    assert (depth - depth.roll(32, -1)).abs().max() > 1e-6
    torch.testing.assert_close(model(x.roll(32, -1))["depth"], depth.roll(32, -1), atol=3e-7, rtol=0)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_the_backbone_is_torchvisions_apart_from_its_padding(name, monkeypatch):
    theirs, ours = torchvision.models.get_model(name).eval(), backbone_class(name)().eval()
    ours.load_state_dict({key: value for key, value in theirs.state_dict().items() if not key.startswith("fc.")})
    monkeypatch.setattr(
        WrapConv2d, "forward", lambda self, x: torch.conv2d(x, self.weight, None, self.stride, self.padding[0])
    )
    x = torch.rand(1, 3, 32, 64)
    torch.testing.assert_close(ours(x)[-1], torch.nn.Sequential(*list(theirs.children())[:-2])(x))


def test_upsampling_wraps_and_is_half_pixel_aligned():
    upsampled = WrapUpsample(4, 8)(torch.tensor([[[0.0, 4, 8, 12]]]))
    assert upsampled.tolist() == [[[3, 1, 3, 5, 7, 9, 11, 9]]]


def test_the_bases_are_the_cosines_and_linear_resizing():
    torch.testing.assert_close(basis_matrix("idct", 5, 16).T, torch.tensor(dct(torch.eye(16).numpy(), axis=0)[:5] / 2))
    column = torch.rand(5)
    resized = torch.nn.functional.interpolate(column[None, None], 16, mode="linear")[0, 0]
    torch.testing.assert_close(basis_matrix("interpolation", 5, 16) @ column, resized)


def test_a_checkpoint_builds_its_own_network_and_has_the_same_bytes_each_time(tmp_path):
    model = small_hohonet("semantic", basis="interpolation", compression="hc").build().eval()
    save_checkpoint(model, tmp_path / "a.safetensors")
    loaded, x = hohonet.load_model(tmp_path / "a.safetensors"), torch.rand(1, 3, 32, 64)
    assert loaded.config == model.config
    assert not loaded.training
    assert torch.equal(loaded(x)["semantic"], model(x)["semantic"])
    save_checkpoint(loaded, tmp_path / "b.safetensors")
    assert (tmp_path / "a.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()


def test_files_that_are_not_checkpoints_are_named(tmp_path):
    (tmp_path / "page.pth").write_text("<html>quota exceeded</html>")
    (tmp_path / "short.safetensors").write_bytes(b"\x10")
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    torch.save(torch.nn.Linear(1, 1), tmp_path / "pickled.pth")
    save_file({"weight": torch.zeros(1)}, tmp_path / "plain.safetensors")
    save_file({}, tmp_path / "later.safetensors", {"hohonet": json.dumps({"format_version": 99})})
    causes = {
        "page.pth": "not a checkpoint",
        "short.safetensors": "cannot be read",
        "other.pth": "holds no hohonet or horizonnet network",
        "pickled.pth": "more than plain weights",
        "plain.safetensors": "does not describe",
        "later.safetensors": "later release",
        "absent.pth": "no checkpoint file",
    }
    for name, cause in causes.items():
        with pytest.raises(HohonetError, match=cause):
            hohonet.load_model(tmp_path / name)


def test_a_wrong_input_size_is_refused():
    with pytest.raises(HohonetError, match=r"\(3, 32, 64\)"):
        small_hohonet().build()(torch.rand(1, 3, 64, 128))
