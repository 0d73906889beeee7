"""A network as an ONNX file, kept only if it gives the original's outputs. The format is in docs/engines.md."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch.nn.functional import interpolate

from hohonet.errors import HohonetError
from hohonet.files import atomic
from hohonet.git_ignore import ignore_in_git
from hohonet.inference.engines import runtime
from hohonet.inference.tuning import Tuned
from hohonet.models.checkpoints import METADATA_KEY
from hohonet.models.network import Architecture, Network

FORMAT_VERSION = 1
OPSET = 18
INPUT = "image"
# The largest difference allowed, as a share of each output's standard deviation.
TOLERANCE = 2e-3
# Of an output's size, where it is so flat that float32's own rounding is more than that.
ROUNDING = 1e-5


def export_onnx(model: Network, path: Path) -> dict[str, float]:
    """Write the network as ONNX. Gives each output's largest difference from the original's, in its own unit."""
    if "two_view" in model.config.tasks:
        raise HohonetError("a network for two panoramas cannot be exported; only those for one can")
    try:
        if path.exists() and not _is_our_export(path):
            raise HohonetError(f"{path} is not an earlier export of ours, so it is not replaced; choose another name")
        ignore_in_git(path.parent, [path.name])
    except OSError as error:
        raise HohonetError(f"cannot write {path}: {error.strerror}") from None
    x = _trial_pictures(model.config)
    with torch.no_grad():
        expected = {name: value.numpy() for name, value in model.eval()(x[:1]).items()}
    program = _translate(model, x, list(expected))
    description = {"format_version": FORMAT_VERSION, "model": model.config.model_dump(mode="json")}
    program.model.metadata_props[METADATA_KEY] = json.dumps(description)
    for node in program.model.graph.all_nodes():
        # Stack traces, with this machine's paths.
        node.metadata_props.clear()
    with atomic(path) as temporary:
        program.save(temporary, external_data=False)
        return check_outputs(run_onnx(temporary, x[:1].numpy()), expected)


def _is_our_export(path: Path) -> bool:
    try:
        return any(entry.key == METADATA_KEY for entry in onnx.load(path, load_external_data=False).metadata_props)
    except DecodeError:
        return False


def run_onnx(path: Path, x: np.ndarray) -> dict[str, np.ndarray]:
    graph = runtime.core().read_model(path.read_bytes())
    graph.reshape(x.shape)
    return {port.any_name: value for port, value in runtime.compile_model(graph, "fp32")(x).items()}


def check_outputs(found: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> dict[str, float]:
    if any(found[name].shape != value.shape for name, value in expected.items()):
        raise HohonetError("the exported outputs differ in shape from the original's, so nothing was written")
    differences = {name: float(np.abs(found[name] - value).max()) for name, value in expected.items()}
    for name, value in expected.items():
        allowed = TOLERANCE * value.std() + ROUNDING * np.abs(value).max()
        if not differences[name] <= allowed:
            raise HohonetError(
                f"the exported {name} is up to {differences[name]:.2g} from the original's, "
                f"and {allowed:.2g} is allowed, so nothing was written"
            )
    return differences


def _translate(model: Network, x: torch.Tensor, outputs: list[str]) -> torch.onnx.ONNXProgram:
    # torch logs every optional package that it does not find.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    tuned, aten = Tuned(model, torch.device("cpu"), torch.float32).model, torch.ops.aten
    plainer: dict[Any, Any] = {
        aten.pad.default: _pad_by_joining,
        aten.hypot.default: lambda a, b: (a * a + b * b).sqrt(),
    }
    with warnings.catch_warnings(action="ignore"):
        traced = torch.export.export(tuned, (x,), dynamic_shapes=({0: torch.export.Dim.AUTO},))
        # A network that counts its pictures in Python cannot take any other number of them.
        any_batch = bool(traced.range_constraints)
        traced = traced if any_batch else torch.export.export(tuned, (x[:1],))
        try:
            program = torch.onnx.export(
                traced.run_decompositions(plainer),
                input_names=[INPUT],
                output_names=outputs,
                dynamic_shapes=({0: "batch"},) if any_batch else None,
                opset_version=OPSET,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise HohonetError(
                f"ONNX cannot hold this {model.config.name} network: {error.__cause__ or error}"
            ) from None
    assert program is not None
    return program


def _pad_by_joining(x: torch.Tensor, amounts: list[int], mode: str = "constant", value: float | None = None) -> Any:
    """Many runtimes lack ONNX's wrapping pad."""
    if mode != "circular":
        return NotImplemented
    for axis, before, after in zip(range(-1, -x.ndim, -1), amounts[::2], amounts[1::2], strict=False):
        if before or after:
            x = torch.cat([x.narrow(axis, x.shape[axis] - before, before), x, x.narrow(axis, 0, after)], axis)
    return x


def _trial_pictures(config: Architecture) -> torch.Tensor:
    """Two, since an export would fix a batch of one. Patches and grain give every layer something to see."""
    shape, generator = (2, config.input_channels, config.height, 2 * config.height), torch.Generator().manual_seed(0)
    patches = interpolate(torch.rand(*shape[:2], 7, 13, generator=generator), shape[2:])
    return 0.9 * patches + 0.1 * torch.rand(shape, generator=generator)
