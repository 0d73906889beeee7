"""What is timed, and the targets that it is held to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import torch

from hohonet import plugins
from hohonet.data.augment import Augmentation
from hohonet.data.cache import EVERY_SPLIT, Cache
from hohonet.data.synthetic.generate import Homes
from hohonet.devices import cudnn_kernels, keep_freed_memory
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import estimate_alignment
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.timing import Call
from hohonet.models.network import ARCHITECTURES, Architecture, parse_architecture
from hohonet.settings import unknown
from hohonet.tasks import TASKS
from hohonet.tasks.layout.metrics import score_layout
from hohonet.tasks.objective import make_objective
from hohonet.training.batches import Batches
from hohonet_pipeline.checks.timing import HOMES_OF_TASK, synthetic_cache

# The authors' released code was timed beside the yardstick, which then took this many seconds.
YARDSTICK_THEN = 0.75
TRAINING_BATCH = 2


@dataclass(frozen=True)
class Work:
    """`targets` are speed-ups over the authors on a CPU, by precision; `gpu_target` is over the baseline."""

    title: str
    settings: dict[str, Any] = field(default_factory=dict)
    authors_yardsticks: float | None = None
    targets: dict[str, float] = field(default_factory=dict)
    gpu_target: float | None = None


DEPTH = {"name": "hohonet", "tasks": ["depth"]}
LAYOUT = DEPTH | {"tasks": ["layout"], "backbone": "resnet34"}
SEMANTIC = DEPTH | {"tasks": ["semantic"]}
# The networks of the paper whose authors' code is the reference. Every other method is discovered.
PAPERS_MODELS = {
    "depth": Work("HoHoNet depth", DEPTH, 1.71, {"auto": 3.5, "fp32": 1.8, "int8": 6.5}, 4),
    "layout": Work("HoHoNet layout", LAYOUT, 0.53 / YARDSTICK_THEN, {"auto": 2.5}, 4),
    "semantic": Work("HoHoNet semantics", SEMANTIC | {"backbone": "resnet101", "height": 1024}),
    "semantic-simple": Work(
        "HoHoNet semantics", SEMANTIC | {"backbone": "simple", "input": "rgbd", "height": 256, "channels": 256}
    ),
}
TRAINING = Work("Training step, HoHoNet depth", DEPTH, 9 / YARDSTICK_THEN, {"auto": 2}, 2.5)
LAYOUT_SAMPLE = Work("An augmented layout sample", {}, 0.083 / YARDSTICK_THEN, {"auto": 10})
DEPTH_SAMPLE = Work("A depth sample with tilt", {}, 0.436 / YARDSTICK_THEN, {"auto": 10})
ALIGNMENT = Work("Vanishing-point alignment", {}, 5.0, {"auto": 25})
LAYOUT_SCORE = Work("Scoring one layout", {}, 0.064 / YARDSTICK_THEN, {"auto": 10})


def models(names: Sequence[str] = ()) -> dict[str, Work]:
    """By the name that `--model` takes. With no `names`: the paper's networks, and every other method or plugin."""
    known = [*PAPERS_MODELS, *(name for name in plugins.names(ARCHITECTURES) if name != DEPTH["name"])]
    found = {}
    for name in names or known:
        if name not in known:
            raise HohonetError(unknown("model", name, known))
        with suppress(*() if names else [HohonetError]):
            found[name] = PAPERS_MODELS.get(name) or _at_defaults(name)
    return found


def _at_defaults(name: str) -> Work:
    """A method with its default settings. Where it has no default task, it gets the first that it takes."""
    settings: dict[str, Any] = {"name": name}
    for tasks in ({}, *({"tasks": [task]} for task in plugins.names(TASKS, packages=True))):
        with suppress(HohonetError):
            settings["tasks"] = parse_architecture(settings | tasks).tasks
            break
    if (config := parse_architecture(settings, name)).is_baseline:
        raise HohonetError(f"{name} sees no picture, so it has no speed")
    return Work(config.title, settings)


def baseline_step(config: Architecture, device: torch.device) -> Call:
    """What the trainer is compared with: the paper-form depth model in eager float32, with plain Adam."""
    model, objective = config.build().train().to(device), make_objective(config, Augmentation())
    x = torch.rand(TRAINING_BATCH, 3, config.height, 2 * config.height, device=device)
    batch, optimiser = {"input": x, "depth": 5 * x[:, :1]}, torch.optim.Adam(model.parameters(), 1e-4)

    def step() -> None:
        with cudnn_kernels(device, search=True):
            torch.stack(list(objective.losses(model(x), batch).values())).sum().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def data_operations(folder: Path, size: int, height: int, device: torch.device) -> list[tuple[Work, Call]]:
    """Each call does its work for `size` panoramas of a synthetic home, which is made in `folder`."""
    keep_freed_memory()  # as a training does
    home = Homes(homes=1, panoramas=size, height=height)
    depth, layout = (synthetic_cache(HOMES_OF_TASK[task][0], home, height, folder) for task in ("depth", "layout"))

    def samples(cache: Cache, model: dict[str, Any], augmentation: Augmentation) -> Call:
        """From the file to the network's input and targets, a batch at a time, as the trainer reads them."""
        objective = make_objective(parse_architecture(model | {"height": height}), augmentation)
        batches, steps = Batches(objective, cache, [EVERY_SPLIT], size, seed=0), count()
        assert batches.size == size
        return lambda: objective.augment({name: value.to(device) for name, value in batches[next(steps)].items()})

    tilt = orientation(0.3, 0.2, -0.1)
    images = [rotate_panorama(depth.read(number % len(depth)).image, tilt) for number in range(size)]
    rooms = [layout.read(position).layout for position in layout.select([EVERY_SPLIT], having=["layout"])]
    truths = ([room for room in rooms if room] * size)[:size]
    guesses = [replace(truth, floor=1.05 * truth.floor + 0.02) for truth in truths]
    return [
        (LAYOUT_SAMPLE, samples(layout, LAYOUT, Augmentation(roll="quarter", flip=True, gamma=2, stretch=2))),
        (DEPTH_SAMPLE, samples(depth, DEPTH, Augmentation(roll="any", flip=True, gamma=1.2, tilt=30))),
        (ALIGNMENT, lambda: list(map(estimate_alignment, images))),
        (LAYOUT_SCORE, lambda: list(map(score_layout, guesses, truths))),
    ]
