"""One network's training, with the record of it that MLflow is given."""

import time
from collections.abc import Sequence
from pathlib import Path

from hohonet.data.cache import Cache
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import Architecture
from hohonet.tasks.objective import make_objective
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from hohonet_pipeline.tracking import LiveRun, Run, current_commit


def train_recorded(
    name: str,
    key: str,
    config: Architecture,
    recipe: Recipe,
    cache: Cache,
    splits: Sequence[str],
    out: Path,
    device: str = "auto",
) -> Run:
    """`key` stands for the settings, the code and the data, so nothing is ever resumed under others."""
    samples = len(make_objective(config, recipe.augment).items(cache, splits))
    params = {"model": config.model_dump(), "recipe": recipe.model_dump(), "train_on": splits, "samples": samples}
    tags = {"stage": "train", "commit": current_commit(), "data": cache.description["content"]}
    run, snapshot = Run(key, f"train {name}", params, tags), out.with_name(f".{out.stem}-{key}.resume")
    live = LiveRun(run)
    model, run.curve = train(config, recipe, cache, splits, device=device, snapshot=snapshot, on_point=live)
    save_checkpoint(model, out)
    snapshot.unlink(missing_ok=True)
    run.ended = time.time()
    live.finish()
    return run
