"""Finding the stored trainings that nothing uses: those of other settings, code or data, and of removed experiments."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from hohonet.data.cache import DESCRIPTION
from hohonet.files import digest
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.keeping import stored_experiments
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.resolve.plans import PlanFile
from hohonet_pipeline.stages import train
from hohonet_pipeline.stages.reads import with_noted
from hohonet_pipeline.stages.store import REPLACED, Receipt, Store, outputs


@dataclass(frozen=True)
class Unused:
    store: Store
    description: str
    paths: list[Path]

    def __str__(self) -> str:
        files = [file for path in self.paths for file in (path.iterdir() if path.is_dir() else [path])]
        saved = datetime.fromtimestamp(max((file.stat().st_mtime for file in files), default=0))
        size = sum(file.stat().st_size for file in files)
        return f"{self.store.folder}: {self.description}, {saved:%Y-%m-%d %H:%M}, {size / 1e6:,.0f} MB"

    def delete(self) -> None:
        with self.store.locked():
            for path in self.paths:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def unused_trainings(names: Sequence[str]) -> Iterator[Unused]:
    """Of these experiments, or of all, in every profile. The starter's are pruned from its own folder."""
    planner = cache(_planner)
    for project, places, name in stored_experiments(names):
        if project != Path():
            continue
        store, planned = Store(places.store(name)), planner(places.profile)
        experiment = planned.experiments.get(name) if planned else None
        if experiment and experiment.absent:  # it is switched off, or its dataset is not set, and may come back
            continue
        used = _used(name, experiment.plan, places) if experiment else set()
        keys = {path.name.lstrip(".").partition(".")[0] for path in store.folder.glob("*.*")}
        for key in sorted(keys - used) if used is not None else ():
            if files := store.files(key):
                yield Unused(store, _describe(store.receipt(key)), files)
        for folder in sorted(store.folder.glob(f"{REPLACED}/*")):
            yield Unused(store, "a training that another replaced", [folder])


def _planner(profile: str) -> Planner | None:
    return Planner(Study(profile=profile)) if profile in Study().parameters.profiles else None


def _used(name: str, file: PlanFile, places: Places) -> set[str] | None:
    """The keys of its present outputs and of what it would train now. None if its cache is not here to tell."""
    used = {receipt.key for receipt in outputs(places.trained(name)["runs"]).values()}
    if file.get("stage") != train.__name__:
        return used
    plan, code = train.Plan.model_validate(file["plan"]), digest(with_noted(f"train/{name}", file["code"]))
    if not (plan.cache / DESCRIPTION).is_file():
        return None
    return used | {train.training_of(plan, member, code).key for member in plan.members}


def _describe(receipt: Receipt | None) -> str:
    if not receipt:
        return "a stopped training"
    recipe = receipt.run.params["recipe"]
    length = f"{recipe['steps']} steps" if recipe.get("steps") else f"{recipe['epochs']} epochs"
    state = "finished" if receipt.run.ended else "stopped"
    return f"{receipt.run.name.rpartition(' ')[2]} {state}, {length} at a rate of {recipe['learning_rate']:g}"
