"""The one training loop."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from hohonet import ranks
from hohonet.data.augment import Batch
from hohonet.data.cache import Cache
from hohonet.devices import autocast, cudnn_kernels, pick_device, pick_dtype, to_device
from hohonet.models.network import UNKNOWN, Architecture, Network, Seen
from hohonet.progress import track
from hohonet.tasks.objective import Baseline, make_objective
from hohonet.training import memory
from hohonet.training.batches import Batches, seeded
from hohonet.training.optimiser import Average, keep_initial, make_optimiser, measure_statistics, norms, set_rate
from hohonet.training.recipe import Recipe
from hohonet.training.resume import Curve, Point, Snapshots
from hohonet.training.seeing import seen_by

MAX_BATCHES_FOR_STATISTICS = 200


def train(
    config: Architecture,
    recipe: Recipe,
    cache: Cache,
    splits: Sequence[str] = ("train",),
    *,
    initial: Mapping[str, Tensor] | None = None,
    seen_before: Seen | None = None,
    device: str = "auto",
    snapshot: Path | None = None,
    on_point: Callable[[Point], None] = lambda point: None,
) -> tuple[Network, list[Point]]:
    """Train a new network on the cache's splits. Gives it as it ends, never at its best, and the curve of its losses.

    `initial` holds some or all of the weights to start from, and `seen_before` what those were trained on, if that is
    known. The network's `seen` adds this training's data to it. Under `torchrun` every process calls this, and only the
    first writes the snapshot and calls `on_point`.
    """
    target = ranks.join(pick_device(device))
    kernels = cudnn_kernels(target, search=True, tf32=recipe.precision != "fp32")
    with seeded(recipe.seed, target), kernels, memory.explained():
        model = config.build()
        if config.is_baseline:
            model.seen = seen_by(config, cache, splits)
            cast(Baseline, model).fit(cache, splits)
            return model.eval(), []
        batches = Batches(make_objective(config, recipe.augment), cache, splits, recipe.batch, recipe.seed)
        model.seen = seen_by(config, cache, splits)
        if initial is not None:
            model.load_state_dict(initial, strict=False)
            model.seen |= seen_before or UNKNOWN
        elif recipe.pretrained:
            model.load_pretrained()
        to_device(model.train(), target)
        for norm in norms(model) if recipe.freeze_statistics else ():
            norm.eval()
        with memory.checkpointing(model):
            curve = _fit(model, recipe, batches, initial, target, snapshot, on_point)
    if initial is not None and recipe.keep_initial:
        keep_initial(model, initial, recipe.keep_initial)
    return model.eval(), curve


def _fit(
    model: Network,
    recipe: Recipe,
    batches: Batches,
    initial: Mapping[str, Tensor] | None,
    device: torch.device,
    snapshot: Path | None,
    on_point: Callable[[Point], None],
) -> list[Point]:
    objective, total = batches.objective, recipe.total_steps(batches.per_epoch)
    dtype = pick_dtype(recipe.precision, device)
    replica = cast(Network, ranks.replicate(model, device))
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = make_optimiser(model, recipe, initial)
    scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)
    average = Average(weights, range(total - math.ceil(recipe.average * total), total))
    snapshots = Snapshots(snapshot, model=model, optimiser=optimiser, scaler=scaler, average=average)
    curve = Curve(snapshots.restore(), total)

    def forward(batch: Batch) -> dict[str, Tensor]:
        with autocast(device, dtype):
            return objective.forward(replica, batch)

    steps = range(curve.steps_done, total)
    stream = batches.stream(steps, device)
    if ranks.rank() == 0:
        stream = track(stream, f"Training {model.config.name}", len(steps), curve.status)
    for step, batch in zip(steps, stream, strict=True):
        rate = recipe.rate(step, batches.per_epoch)
        set_rate(optimiser, rate)
        outputs = forward(batch)
        losses = objective.losses(outputs, batch) | objective.recipe_losses(outputs, batch, recipe)
        scaler.scale(torch.stack(list(losses.values())).sum()).backward()
        if recipe.clip_gradient:
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(weights, recipe.clip_gradient)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        average.update(step)
        if point := curve.add(step + 1, rate, losses):
            ranks.on_first(snapshots.save_if_due, curve.points)
            ranks.on_first(on_point, point)

    if recipe.average:
        average.apply()
        further = range(total, total + min(math.ceil(total / 10), MAX_BATCHES_FOR_STATISTICS))
        measure_statistics(model, forward, batches.stream(further, device))
    return curve.points
