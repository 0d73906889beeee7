"""One network's training, with the record of it that MLflow is given."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from hohonet import ranks
from hohonet.data.cache import Cache
from hohonet.devices import pick_device, pick_dtype
from hohonet.files import sha256
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import Architecture, Seen
from hohonet.tasks.objective import make_objective
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from hohonet_pipeline.core.environment import environment
from hohonet_pipeline.stages.store import training_key
from hohonet_pipeline.tracking.commit import current_commit
from hohonet_pipeline.tracking.publishing import LiveRun
from hohonet_pipeline.tracking.runs import Run


@dataclass(frozen=True)
class Start:
    """Weights to go on from, the checksum of their file, and what they were trained on if that is known."""

    weights: dict[str, Tensor]
    sha256: str
    seen: Seen | None = None


class Training:
    """`key` stands for the settings, the code, the data that is read and the start: nothing is reused under others."""

    def __init__(
        self,
        config: Architecture,
        recipe: Recipe,
        cache: Cache,
        splits: Sequence[str],
        code: str,
        start: Start | None = None,
    ) -> None:
        self.config, self.recipe, self.cache, self.splits, self.start = config, recipe, cache, splits, start
        self.objective = make_objective(config, recipe.augment)
        self.params = {"model": config.model_dump(), "recipe": recipe.model_dump(), "train_on": list(splits)}
        self.params |= {"init": {"sha256": start.sha256}} if start else {}
        self.data = cache.fingerprint(config.height, self.objective.tables)
        self.key = training_key(self.params, self.data, code)

    def run(
        self, name: str, out: Path, device: str = "auto", on_record: Callable[[Run], None] = lambda run: None
    ) -> Run:
        """Train, and write the checkpoint `out`. `on_record` is given the run when it begins, and once it has ended.

        Under `torchrun` every process calls this, and the first alone writes and logs.
        """
        run = self.record(name)
        run.tags |= self._environment(device)
        ranks.on_first(on_record, run)
        live, snapshot = LiveRun(run), out.with_name(f".{self.key}.resume")
        model, run.curve = train(
            self.config,
            self.recipe,
            self.cache,
            self.splits,
            initial=self.start.weights if self.start else None,
            seen_before=self.start.seen if self.start else None,
            device=device,
            snapshot=snapshot,
            on_point=live,
        )
        ranks.on_first(save_checkpoint, model, out)
        run.ended, run.tags["sha256"] = time.time(), ranks.on_first(sha256, out)
        # In this order, a kill at any moment leaves either the snapshot or the finished training.
        ranks.on_first(on_record, run)
        ranks.on_first(lambda: snapshot.unlink(missing_ok=True))
        ranks.on_first(live.finish)
        return run

    def record(self, name: str) -> Run:
        """Its run, not yet begun."""
        params = self.params | {"samples": len(self.objective.items(self.cache, self.splits))}
        run = Run(self.key, f"train {name}", params, {"stage": "train", "commit": current_commit(), "data": self.data})
        run.reads("training", self.cache.description)
        return run

    def _environment(self, device: str) -> dict[str, str]:
        target = pick_device("cpu" if self.config.is_baseline else device)
        return environment(target, pick_dtype("fp32" if self.config.is_baseline else self.recipe.precision, target))
