"""One network's training, with the record of it that MLflow is given."""

import time
from collections.abc import Sequence
from pathlib import Path

from hohonet.data.cache import Cache
from hohonet.files import digest
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import Architecture
from hohonet.tasks.objective import make_objective
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from hohonet_pipeline.tracking import LiveRun, Run, current_commit


class Training:
    """`key` stands for the settings, the code and the data that is read: nothing is reused under others."""

    def __init__(self, config: Architecture, recipe: Recipe, cache: Cache, splits: Sequence[str], code: str) -> None:
        self.config, self.recipe, self.cache, self.splits = config, recipe, cache, splits
        self.objective = make_objective(config, recipe.augment)
        self.params = {"model": config.model_dump(), "recipe": recipe.model_dump(), "train_on": list(splits)}
        self.data = cache.fingerprint(config.height, self.objective.tables)
        self.key = digest([self.params, self.data, code])

    def run(self, name: str, out: Path, device: str = "auto") -> Run:
        params = self.params | {"samples": len(self.objective.items(self.cache, self.splits))}
        run = Run(self.key, f"train {name}", params, {"stage": "train", "commit": current_commit(), "data": self.data})
        live, snapshot = LiveRun(run), out.with_name(f".{self.key}.resume")
        model, run.curve = train(
            self.config, self.recipe, self.cache, self.splits, device=device, snapshot=snapshot, on_point=live
        )
        save_checkpoint(model, out)
        snapshot.unlink(missing_ok=True)
        run.ended = time.time()
        live.finish()
        return run
