"""What is timed, and what it is held to."""

from dataclasses import dataclass, field
from typing import Any

# The authors' released code was timed beside the yardstick, which then took this long.
REFERENCE_YARDSTICK_SECONDS = 0.75


@dataclass(frozen=True)
class Work:
    """`targets` are speed-ups over the authors on a CPU, by precision; `gpu_target` is over the baseline."""

    title: str
    settings: dict[str, Any] = field(default_factory=dict)
    authors_yardsticks: float | None = None
    targets: dict[str, float] = field(default_factory=dict)
    gpu_target: float | None = None


def _yardsticks(authors_seconds: float) -> float:
    return authors_seconds / REFERENCE_YARDSTICK_SECONDS


DEPTH = {"name": "hohonet", "tasks": ["depth"]}
LAYOUT = {"name": "hohonet", "tasks": ["layout"], "backbone": "resnet34"}
SEMANTIC = {"name": "hohonet", "tasks": ["semantic"]}
RIVALS = {
    "horizonnet": "HorizonNet",
    "led2net": "LED²-Net",
    "layoutnet": "LayoutNet v2",
    "dulanet": "DuLa-Net",
    "atlantanet": "AtlantaNet",
}

MODELS = {
    "depth": Work("HoHoNet depth", DEPTH, 1.71, {"auto": 3.5, "fp32": 1.8, "int8": 6.5}, 4),
    "layout": Work("HoHoNet layout", LAYOUT, _yardsticks(0.53), {"auto": 2.5}, 4),
    "semantic": Work("HoHoNet semantics", SEMANTIC | {"backbone": "resnet101", "height": 1024}),
    "semantic-simple": Work(
        "HoHoNet semantics", SEMANTIC | {"backbone": "simple", "input": "rgbd", "height": 256, "channels": 256}
    ),
    **{name: Work(title, {"name": name, "tasks": ["layout"]}) for name, title in RIVALS.items()},
    "psmnet": Work("PSMNet", {"name": "psmnet"}),
}
TRAINING = Work("Training step, HoHoNet depth", DEPTH, _yardsticks(9), {"auto": 2}, 2.5)
TRAINING_BATCH = 2
DATA = {
    "layout_sample": Work("An augmented layout sample", {}, _yardsticks(0.083), {"auto": 10}),
    "depth_sample": Work("A depth sample with tilt", {}, _yardsticks(0.436), {"auto": 10}),
    "alignment": Work("Vanishing-point alignment", {}, 5.0, {"auto": 25}),
    "layout_score": Work("Scoring one layout", {}, _yardsticks(0.064), {"auto": 10}),
}
