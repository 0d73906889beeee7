"""The data operations, on a synthetic home. Each function gives a call that does its work once for every panorama."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

import torch

from hohonet.architectures.hohonet.network import HoHoNetConfig
from hohonet.data.augment import Augmentation
from hohonet.data.cache import EVERY_SPLIT, Cache
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.devices import keep_freed_memory
from hohonet.geometry.alignment import estimate_alignment
from hohonet.geometry.layout import Layout
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.tasks.layout.metrics import score_layout
from hohonet.tasks.objective import make_objective
from hohonet.training.batches import Batches

PANORAMAS = 4
DATASETS = {"depth": "stanford2d3d", "layout": "zind"}

Call = Callable[[], object]


def make_cache(folder: Path, height: int) -> Path:
    for task, dataset in DATASETS.items():
        generate(dataset, folder / dataset, Homes(homes=1, panoramas=PANORAMAS, height=height), workers=1)
        prepare(dataset, Source(folder / dataset), folder / task, [height], workers=1)
    return folder


def layout_sample(folder: Path, device: torch.device) -> Call:
    return _samples(folder, device, "layout", Augmentation(roll="quarter", flip=True, gamma=2, stretch=2))


def depth_sample(folder: Path, device: torch.device) -> Call:
    return _samples(folder, device, "depth", Augmentation(roll="any", flip=True, gamma=1.2, tilt=30))


def alignment(folder: Path, device: torch.device) -> Call:
    cache, tilt = Cache(folder / "depth"), orientation(0.3, 0.2, -0.1)
    images = [rotate_panorama(cache.read(number % len(cache)).image, tilt) for number in range(PANORAMAS)]
    return lambda: [estimate_alignment(image) for image in images]


def layout_score(folder: Path, device: torch.device) -> Call:
    cache = Cache(folder / "layout")
    rooms = [cache.read(position).layout for position in cache.select([EVERY_SPLIT], having=["layout"])]
    truths: list[Layout] = ([room for room in rooms if room] * PANORAMAS)[:PANORAMAS]
    pairs = [(replace(truth, floor=1.05 * truth.floor + 0.02), truth) for truth in truths]
    return lambda: [score_layout(*pair) for pair in pairs]


def _samples(folder: Path, device: torch.device, task: str, augmentation: Augmentation) -> Call:
    """From the file to the network's input and targets, a batch at a time, as the trainer reads them."""
    keep_freed_memory()
    cache = Cache(folder / task)
    objective = make_objective(
        HoHoNetConfig.parse({"tasks": [task], "height": max(cache.heights)}, "model"), augmentation
    )
    batches, steps = Batches(objective, cache, [EVERY_SPLIT], PANORAMAS, seed=0), count()
    assert batches.size == PANORAMAS
    return lambda: objective.augment({name: value.to(device) for name, value in batches[next(steps)].items()})
