"""The numbers that the nightly holds: scores, losses, arrays and times."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
import torch

from hohonet.data.cache import PIXELS, Cache
from hohonet.devices import pick_dtype
from hohonet.inference.engines.loading import build_engine, name_precision
from hohonet.inference.timing import YARDSTICK, forward_passes, medians, timed, unqueued_time, yardstick
from hohonet.models.checkpoints import load_checkpoint
from hohonet.tasks.objective import make_objective
from hohonet.tasks.summary import OVERALL, make_summary
from hohonet.training.batches import Batches
from hohonet_pipeline.checks.nightly.records import Fixtures
from hohonet_pipeline.checks.nightly.setup import Setup, Stages
from hohonet_pipeline.checks.timing import time_training

CPU = torch.device("cpu")
LOSS = "training loss"
FIXED_SAMPLES = 16
# What the augmentation works from. Only what it hands to the network and to the loss is held.
INGREDIENTS = ("image", "inverse", "gamma")

Arrays = Mapping[str, np.ndarray]


class Measures:
    """Measures the experiments of a setup, by their keys, on the data, batches and checkpoints in `fixtures`."""

    def __init__(self, setup: Setup, fixtures: Fixtures, work: Path) -> None:
        self.setup, self.fixtures, self.stages = setup, fixtures, Stages(setup, work)

    def batch(self, key: str) -> Arrays:
        """The first augmented batch of seed 0, as the network and the loss are given it."""
        experiment = self.setup.experiments[key]
        objective = make_objective(experiment.config, experiment.recipe.augment)
        batches = Batches(objective, Cache(self._cache(key)), experiment.train_on, FIXED_SAMPLES, seed=0)
        (batch,) = batches.stream(range(1), CPU)
        return {name: values.numpy() for name, values in batch.items() if name not in INGREDIENTS}

    def checkpoint(self, key: str) -> dict[str, float]:
        """The checkpoint's metrics from the score stage, and its losses on the batch."""
        experiment, weights = self.setup.experiments[key], self.fixtures.checkpoint(key)
        model = load_checkpoint(weights)
        scores = overall(self.stages.score(key, self._cache(key), weights), experiment.task)
        objective = make_objective(model.config, experiment.recipe.augment)
        tensors = {name: torch.from_numpy(values) for name, values in self.fixtures.read_batch(key).items()}
        with torch.inference_mode():
            losses = objective.losses(objective.forward(model, tensors), tensors)
        return scores | {f"{name} loss": loss.item() for name, loss in losses.items()}

    def training(self, key: str, seed: int) -> tuple[Path, dict[str, float]]:
        """A fresh training's checkpoint, with its headline metric and its mean loss over the second half."""
        experiment = self.setup.experiments[key]
        checkpoint, curve, scores = self.stages.train(key, self._cache(key), seed)
        headline, loss = f"{experiment.headline} ({experiment.protocols[0]})", fmean(curve["loss"][len(curve) // 2 :])
        return checkpoint, {headline: overall(scores, experiment.task)[headline], LOSS: loss}

    def speed(self, key: str) -> dict[str, float]:
        """A training step and each way to predict, in yardsticks: the median of the rounds' ratios, on one thread."""
        experiment, cache, rounds = self.setup.experiments[key], Cache(self._cache(key)), self.setup.timing_rounds
        config, size = experiment.config, (experiment.config.height, 2 * experiment.config.height)
        with _one_thread():
            model = config.build()
            plain, tuned = forward_passes(model, CPU)
            calls = {YARDSTICK: yardstick(config.height), "forward pass": plain, "tuned forward pass": tuned}
            if config.is_compilable:
                engine = build_engine(model, CPU, name_precision("auto", CPU))
                calls["prediction engine"] = partial(engine, [np.zeros((*size, 3), np.uint8)], [np.ones(size)])
            timers = {name: partial(timed, call, CPU, unqueued_time) for name, call in calls.items()}
            recipe = experiment.recipe.model_copy(update={"precision": "auto"})
            turns = time_training(config, recipe, cache, rounds, CPU, timers, unqueued_time)
        return medians([{name: turn[name] / turn[YARDSTICK] for name in turn if name != YARDSTICK} for turn in turns])

    def _cache(self, key: str) -> Path:
        return self.fixtures.cache(self.setup.experiments[key].data)


def overall(scores: pd.DataFrame, task: str) -> dict[str, float]:
    """Every metric under every protocol, as a table gives it."""
    return {
        f"{estimate.metric.name} ({protocol})": float(estimate.value)
        for protocol, part in scores.groupby("protocol", sort=False)
        for estimate in make_summary(task).estimates(part)
        if estimate.stratum == OVERALL
    }


def contents(cache: Cache) -> Arrays:
    """Each kind of label, and the splits, as one array over all the panoramas."""
    records = [cache.read(position) for position in range(len(cache))]
    width = records[0].image.shape[1]
    fields = {field: [getattr(record, field) for record in records] for field in PIXELS}
    fields["layout"] = [record.layout and record.layout.boundary(width) for record in records]
    fields["splits"] = [" ".join([record.id, record.split, *record.subsets]) for record in records]
    present = {name: [value for value in values if value is not None] for name, values in fields.items()}
    return {name: np.array(values) for name, values in present.items() if values}


def differences(now: Arrays, then: Arrays) -> dict[str, float]:
    """Each array's mean absolute change, in standard deviations of its old values. Hashes would differ between CPUs."""
    return {name: _difference(now.get(name), old) for name, old in then.items()}


def _difference(new: np.ndarray | None, old: np.ndarray) -> float:
    if new is None or new.shape != old.shape:
        return np.nan
    if old.dtype.kind == "U":
        return float(np.mean(new != old))
    return float(np.abs(new.astype(np.float64) - old).mean() / (old.std() or 1))


def cpu_model() -> str:
    """The CPU's name with its instructions, since a virtual machine may hide the model's number."""
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    half = ["bf16"] if pick_dtype("auto", CPU) == torch.bfloat16 else []
    return ", ".join([name, torch.backends.cpu.get_cpu_capability(), *half])


@contextmanager
def _one_thread() -> Iterator[None]:
    """Several threads would wait for whichever of them lost its core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
