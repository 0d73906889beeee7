import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from typer.testing import CliRunner

from hohonet.errors import HohonetError
from hohonet.files import write_bytes
from hohonet.inference.engines.export import check_outputs, export_onnx, run_onnx
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import parse_architecture
from hohonet_pipeline.cli import app
from small import small_hohonet, small_psmnet

STORED = Path(__file__).parents[1] / "stored/export-1.onnx"


def described(path):
    (entry,) = onnx.load(path).metadata_props
    return parse_architecture(json.loads(entry.value)["model"])


def assert_same_on_another_batch(path, model, batch=3):
    x = torch.rand(batch, model.config.input_channels, model.config.height, 2 * model.config.height)
    with torch.no_grad():
        expected = {name: value.numpy() for name, value in model(x).items()}
    check_outputs(run_onnx(path, x.numpy()), expected)


def test_the_command_writes_a_valid_file_that_describes_itself_and_takes_any_batch(tmp_path):
    model, out = small_hohonet(tasks=("depth", "layout")).build().eval(), tmp_path / "new/a.onnx"
    save_checkpoint(model, tmp_path / "a.safetensors")
    write_bytes(out, STORED.read_bytes())  # an earlier export is replaced
    result = CliRunner().invoke(app, ["export", str(tmp_path / "a.safetensors"), "--out", str(out)])
    assert result.exit_code == 0, result.exception
    assert list(out.parent.glob("[!.]*")) == [out]
    assert "/a.onnx" in (out.parent / ".gitignore").read_text()
    onnx.checker.check_model(out)
    assert described(out) == model.config
    assert onnx.load(out).graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert b"resnet.py" not in out.read_bytes()
    assert_same_on_another_batch(out, model)


def test_a_file_that_is_not_our_export_is_not_replaced(tmp_path):
    theirs = onnx.load(STORED)
    del theirs.metadata_props[:]
    for content in (theirs.SerializeToString(), b"not a network"):
        write_bytes(tmp_path / "a.onnx", content)
        with pytest.raises(HohonetError, match="not an earlier export of ours"):
            export_onnx(small_hohonet().build(), tmp_path / "a.onnx")
        assert (tmp_path / "a.onnx").read_bytes() == content


@pytest.mark.slow
@pytest.mark.parametrize("name", ["horizonnet", "led2net", "layoutnet", "dulanet", "atlantanet"])
def test_the_other_layout_networks_export(name, tmp_path):
    model = parse_architecture({"name": name, "tasks": ["layout"], "backbone": "resnet18", "height": 64}).build().eval()
    export_onnx(model, tmp_path / "a.onnx")
    assert_same_on_another_batch(tmp_path / "a.onnx", model, 1 if name in ("dulanet", "atlantanet") else 3)


@pytest.mark.parametrize("fault", [0.01, np.nan, np.zeros((2, 1))])
def test_a_file_that_differs_is_refused(fault):
    depth = np.linspace(1, 4, 100)
    with pytest.raises(HohonetError, match="nothing was written"):
        check_outputs({"depth": depth + fault * (depth == 4)}, {"depth": depth})


def test_two_views_are_refused(tmp_path):
    with pytest.raises(HohonetError, match="two panoramas"):
        export_onnx(small_psmnet().build(), tmp_path / "a.onnx")


def test_a_stored_file_opens():
    assert described(STORED).name == "blind"
    assert run_onnx(STORED, np.zeros((1, 3, 32, 64), np.float32))["boundary"].shape == (1, 2, 64)
