"""The numbers that a night holds. They come from the trainer and the evaluator that the stages run."""

from collections.abc import Mapping
from statistics import fmean

import numpy as np
import pandas as pd
import torch

from hohonet.data.cache import PIXELS, Cache
from hohonet.models.network import Network
from hohonet.tasks.objective import make_objective
from hohonet.tasks.summary import OVERALL, make_summary
from hohonet.training.batches import Batches
from hohonet.training.evaluator import evaluate
from hohonet.training.trainer import train
from hohonet_pipeline.checks.nightly.subjects import Subject

CPU = torch.device("cpu")
LOSS = "training loss"
FIXED_SAMPLES = 16
# What the augmentation works from. Only what it hands to the network and to the loss is held.
INGREDIENTS = ("image", "inverse", "gamma")

Arrays = Mapping[str, np.ndarray]


def overall(scores: pd.DataFrame, task: str) -> dict[str, float]:
    """Every metric under every protocol, as a table gives it."""
    return {
        f"{estimate.metric.name} ({protocol})": float(estimate.value)
        for protocol, part in scores.groupby("protocol", sort=False)
        for estimate in make_summary(task).estimates(part)
        if estimate.stratum == OVERALL
    }


def checkpoint_scores(subject: Subject, model: Network, cache: Cache, batch: Arrays) -> dict[str, float]:
    """Its metrics, and its losses on a fixed batch."""
    objective = make_objective(model.config, subject.recipe.augment)
    tensors = {name: torch.from_numpy(values) for name, values in batch.items()}
    scores = _scores(subject, model, cache)
    with torch.inference_mode():
        losses = objective.losses(objective.forward(model, tensors), tensors)
    return scores | {f"{name} loss": loss.item() for name, loss in losses.items()}


def fresh_training(subject: Subject, cache: Cache, seed: int) -> tuple[Network, dict[str, float]]:
    """The network, with its headline metric and its mean loss over the second half of the training."""
    # Only float32 is the same arithmetic on every CPU, so that one spread holds for them all.
    recipe = subject.recipe.model_copy(update={"seed": seed, "precision": "fp32"})
    model, curve = train(subject.config, recipe, cache, subject.train_on, device=CPU.type)
    headline = f"{subject.headline} ({subject.protocols[0]})"
    loss = fmean(point["loss"] for point in curve[len(curve) // 2 :])
    return model, {headline: _scores(subject, model, cache)[headline], LOSS: loss}


def _scores(subject: Subject, model: Network, cache: Cache) -> dict[str, float]:
    scores = evaluate(model, cache, subject.task, subject.test_on, subject.protocols, device=CPU.type)
    return overall(scores, subject.task)


def augmented_batch(subject: Subject, cache: Cache) -> Arrays:
    objective = make_objective(subject.config, subject.recipe.augment)
    (batch,) = Batches(objective, cache, subject.train_on, FIXED_SAMPLES, seed=0).stream(range(1), CPU)
    return {name: values.numpy() for name, values in batch.items() if name not in INGREDIENTS}


def contents(cache: Cache) -> Arrays:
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
