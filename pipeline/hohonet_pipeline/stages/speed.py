"""Time a table's networks against each other, as the paper does: the forward pass alone, at batch 1."""

from functools import partial
from pathlib import Path
from typing import Any

from hohonet.devices import cudnn_kernels, pick_device, pick_dtype
from hohonet.files import write_json
from hohonet.inference.timing import describe_device, forward_passes, medians, take_turns, timed
from hohonet.models.network import parse_architecture
from hohonet_pipeline.stages.plan import StagePlan

RATES = ("fps", "tuned_fps")


class Plan(StagePlan):
    models: dict[str, dict[str, Any]]
    rounds: int
    out: Path


def run(plan: Plan) -> None:
    """Write each row's frames a second. Weights do not change a network's speed, so fresh ones are timed."""
    device = pick_device()
    timers = {
        (key, rate): partial(timed, call, device)
        for key, model in plan.models.items()
        for rate, call in zip(RATES, forward_passes(parse_architecture(model).build(), device), strict=True)
    }
    with cudnn_kernels(device, search=True):
        seconds = medians(take_turns(timers, plan.rounds))
    setting = {"device": describe_device(device), "tuned_dtype": str(pick_dtype("auto", device)).removeprefix("torch.")}
    rows = {key: {rate: 1 / seconds[key, rate] for rate in RATES} for key in plan.models}
    write_json(plan.out, setting | {"rounds": plan.rounds, "rows": rows})
