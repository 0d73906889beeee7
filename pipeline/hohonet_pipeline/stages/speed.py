"""Time the networks of one table against each other."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from hohonet.devices import pick_device, pick_dtype
from hohonet.files import write_json
from hohonet.inference.timing import describe_device, measure_speed
from hohonet.models.network import parse_architecture
from hohonet_pipeline.stages.plan import StagePlan


class Plan(StagePlan):
    models: dict[str, dict[str, Any]]
    rounds: int
    out: Path


def run(plan: Plan) -> None:
    device = pick_device()
    speeds = measure_speed({key: parse_architecture(model) for key, model in plan.models.items()}, device, plan.rounds)
    setting = {"device": describe_device(device), "tuned_dtype": str(pick_dtype("auto", device)).removeprefix("torch.")}
    write_json(
        plan.out, setting | {"rounds": plan.rounds, "rows": {key: asdict(speed) for key, speed in speeds.items()}}
    )
