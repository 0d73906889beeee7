"""From a torch network to OpenVINO's graphs, and from its trunk to int8 by NNCF."""

import contextlib
import io
import logging
import re
import warnings

import torch

from hohonet.inference.engines.calibration import Inputs
from hohonet.inference.engines.engine import FromPixels
from hohonet.inference.engines.runtime import openvino
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Network

# A traced operation is named after the module that ran it.
TRUNK = re.compile(r"__module\.network\.model\.(backbone|encoder|compression\.stages)[./]")
ATTENTION = ("Softmax", "ScaledDotProductAttention")
# How much of a transformer's outliers is moved into its weights. NNCF's 0.95 more than doubles DINOv2's error.
SMOOTHING = 0.6


def convert(model: Network) -> tuple[openvino.Model, openvino.Model]:
    """The tuned network for one picture, as its trunk and the rest, which takes the picture and the trunk's outputs.

    The trunk is nearly all of the work and bears a lower precision. In the rest, rounding would show in the result,
    and OpenVINO gives one precision to a whole graph.
    """
    size = (1, model.config.height, 2 * model.config.height)
    example = (torch.zeros(*size, 3, dtype=torch.uint8), torch.zeros(size))[: model.config.input_channels - 2]
    network = _WithOrderedOutputs(Tuned(model, torch.device("cpu"), torch.float32)).eval()
    # A caller's autocast would be traced into the graph.
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), torch.autocast("cpu", enabled=False):
        traced = torch.jit.trace(network, example, check_trace=False)
        graph = openvino.convert_model(traced, example_input=example, input=[part.shape for part in example])
    for output, name in zip(graph.outputs, network.names, strict=True):
        output.get_tensor().set_names({name})
    return _split(graph)


def _split(graph: openvino.Model) -> tuple[openvino.Model, openvino.Model]:
    crossings = _crossings(graph)
    sources = list(dict.fromkeys(port.get_source_output() for port in crossings))
    trunk = openvino.Model(sources, graph.get_parameters()).clone()
    features = {source: openvino.op.Parameter(source.element_type, source.partial_shape) for source in sources}
    for port in crossings:
        port.replace_source_output(features[port.get_source_output()].output(0))
    return trunk, openvino.Model(graph.get_results(), [*graph.get_parameters(), *features.values()])


def _crossings(graph: openvino.Model) -> list[openvino.Input]:
    """Where the rest reads from the trunk, found by walking back from the outputs."""
    crossings, seen, waiting = [], set(), list(graph.get_results())
    while waiting:
        for port in waiting.pop().inputs():
            source = port.get_source_output().get_node()
            if TRUNK.match(source.get_friendly_name()) and source.inputs():
                crossings.append(port)
            elif source.get_name() not in seen:
                seen.add(source.get_name())
                waiting.append(source)
    return crossings


class _WithOrderedOutputs(FromPixels):
    """A trace returns a tuple. This notes the names of its members."""

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        outputs = super().forward(*inputs)
        self.names = list(outputs)
        return tuple(outputs.values())


def quantise(trunk: openvino.Model, views: list[Inputs]) -> openvino.Model:
    """The trunk with int8 weights and activations, whose ranges come from `views`."""
    # NNCF imports this module, which warns that there is no CUDA.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    # It takes seconds to import, and must come after `runtime` has switched telemetry off.
    import nncf

    nncf.set_log_level(logging.ERROR)
    # Upsampling, and the sum over a column's rows, are little work and would round the whole feature twice more.
    ignored = nncf.IgnoredScope(patterns=[r".*compression.*/MatMul.*"], types=["GroupConvolution"], validate=False)
    attends = any(operation.get_type_name() in ATTENTION for operation in trunk.get_ops())
    advanced = nncf.AdvancedQuantizationParameters(
        # Biases that are corrected on a few pictures more than double the error on others.
        disable_bias_correction=True,
        smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=SMOOTHING),
    )
    # Its progress bars have no switch.
    with contextlib.redirect_stdout(io.StringIO()):
        return nncf.quantize(
            trunk,
            nncf.Dataset(views),
            subset_size=len(views),
            model_type=nncf.ModelType.TRANSFORMER if attends else None,
            ignored_scope=ignored,
            advanced_parameters=advanced,
        )
