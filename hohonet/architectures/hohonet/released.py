"""The HoHoNet authors' `ep60.pth` and `ep300.pth`: a bare state, from whose shapes the architecture is inferred."""

import re
from typing import Any

from torch import Tensor

from hohonet.architectures.hohonet.network import HoHoNetConfig
from hohonet.models.backbone import STRIDES
from hohonet.models.released import Released, State, rename, resnet_name
from hohonet.models.resnet import WIDTHS

RULES = (
    (r"^x_mean", "normalise.mean"),
    (r"^x_std", "normalise.deviation"),
    (r"^encoder\.encoder\.", "backbone."),
    (r"^encoder\.conv_pre\.", "backbone.stem."),
    (r"^encoder\.block(\d)\.", r"backbone.blocks.\1."),
    (r"^decoder\.ghc_lst\.(\d)\.(layer\.)?", r"compression.stages.\1."),
    (r"^decoder\.", "compression."),
    (r"^horizon_refine\.transen\.layers\.0\.", "refinement.layer."),
    (r"^horizon_refine\.(conv_1x1\.)?", "refinement."),
    (r"^emb_shared_latent\.", "to_latent."),
    (r"\.estimator\.[34]\.", ".components."),
    (r"\.estimator\.", ".hidden."),
    (r"^heads\.layout\.pred_bon\.", "heads.boundary."),
    (r"^heads\.layout\.pred_cor\.", "heads.corner."),
)
# Constants that we compute, and the loss's class weights.
NOT_WEIGHTS = re.compile(r"\.(pos|basis|label_weight)$")


class ReleasedHoHoNet(Released):
    def recognises(self, state: State) -> bool:
        return "emb_shared_latent.2.weight" in state

    def convert(self, state: State) -> tuple[HoHoNetConfig, dict[str, Tensor]]:
        tasks = _tasks(state)
        heads = [(rf"^modalities\.{number}\.", f"heads.{task}.") for number, task in tasks.items()]
        ours = rename(_unwrap_padding(state), [*heads, *RULES])
        config = HoHoNetConfig(tasks=tuple(tasks.values()), **_trunk(ours), **_dense_heads(ours))
        flattened = {"compression.fuse.0.weight": 2, "heads.semantic.bias": 0}
        return config, {
            key: value.flatten(flattened[key]) if key in flattened else value
            for key, value in ours.items()
            if not NOT_WEIGHTS.search(key)
        }


def _unwrap_padding(state: State) -> dict[str, Tensor]:
    """Each padded convolution was wrapped as the second module of a sequence, which put a `.1` into its name."""
    wrapped = {
        key.removesuffix("weight")
        for key, value in state.items()
        if key.endswith(".1.weight") and value.ndim > 2 and value.shape[-1] > 1
    }
    return {
        re.sub(r"1\.(\w+)$", r"\1", key) if f"{key.rpartition('.')[0]}." in wrapped else key: value
        for key, value in state.items()
    }


def _tasks(state: State) -> dict[str, str]:
    markers = {"pred_bon.weight": "layout", "estimator.0.weight": "depth", "label_weight": "semantic"}
    numbers = sorted({key.split(".")[1] for key in state if key.startswith("modalities.")})
    return {n: task for n in numbers for marker, task in markers.items() if f"modalities.{n}.{marker}" in state}


def _trunk(state: State) -> dict[str, Any]:
    simple = "backbone.stem.0.weight" in state
    stem = state["backbone.stem.0.weight" if simple else "backbone.conv1.weight"]
    latent, refined, _ = state["to_latent.1.weight"].shape
    if "refinement.layer.linear1.weight" in state:
        feed_forward, compressed = state["refinement.layer.linear1.weight"].shape
        settings: dict[str, Any] = {"refinement": "mhsa", "feed_forward": feed_forward, "channels": refined}
    elif "refinement.rnn.weight_ih_l0" in state:
        compressed = state["refinement.rnn.weight_ih_l0"].shape[1]
        settings = {"refinement": "bilstm", "channels": 2 * refined}
    else:
        compressed = state["refinement.0.weight"].shape[1]
        settings = {"refinement": "none", "channels": refined}
    if "compression.fuse.0.weight" in state:
        settings |= {"compression": "ehc", "height": 4 * state["compression.stages.0.7.weight"].shape[2]}
    else:
        stage_channels = [state[f"compression.stages.{n}.3.0.weight"].shape[0] for n in range(len(WIDTHS))]
        per_row = sum(channels / (16 * stride) for channels, stride in zip(stage_channels, STRIDES, strict=True))
        settings |= {"compression": "hc", "height": round(compressed / per_row)}
    backbone = "simple" if simple else resnet_name(state, "backbone.")
    return settings | {"backbone": backbone, "input": "rgbd" if stem.shape[1] == 4 else "rgb", "latent": latent}


def _dense_heads(state: State) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for task in ("depth", "semantic"):
        if (weight := state.get(f"heads.{task}.components.weight")) is not None:
            outputs = state[f"heads.{task}.bias"].numel()
            basis = "idct" if f"heads.{task}.basis" in state else "interpolation"
            settings |= {"basis": basis, "components": len(weight) // outputs}
            settings |= {"classes": outputs} if task == "semantic" else {}
    return settings
