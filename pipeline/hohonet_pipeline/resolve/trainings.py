"""`hohonet keep` and `hohonet prune`: filing stored trainings under the present code, and finding the unused ones.

Nothing but the store changes. The next run finds each training there, provided that its settings and data are still
the same.
"""

import io
import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from hohonet.data.cache import DESCRIPTION
from hohonet.errors import HohonetError
from hohonet.files import digest, share
from hohonet.models.network import parse_architecture
from hohonet.settings import unknown
from hohonet.training.recipe import Recipe
from hohonet.training.resume import Snapshots
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.fingerprints import fingerprints
from hohonet_pipeline.core.places import KEPT, Places
from hohonet_pipeline.resolve.experiments import training_modules
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.resolve.plans import PlanFile, texts_in
from hohonet_pipeline.stages import train
from hohonet_pipeline.stages.reads import with_noted
from hohonet_pipeline.stages.store import REPLACED, Receipt, Store, outputs
from hohonet_pipeline.tracking.commit import current_commit

# The starter is a DVC project of its own, within the workspace.
PROJECTS = (Path(), Path("starter"))
MOST_FILES_NAMED = 20


def stored_experiments(names: Sequence[str]) -> list[tuple[Path, Places, str]]:
    """Each experiment that has a store or pulled outputs, with its project's folder and its profile's places."""
    found = {
        (project, path.parents[1].name, path.stem)
        for project in PROJECTS
        for path in (*project.glob("data/*/store/*/"), *project.glob("data/*/runs/*.json"))
    }
    known = {name for _, _, name in found}
    if strange := [name for name in names if name not in known]:
        raise HohonetError(unknown("trained experiment", strange[0], known) if known else "nothing is trained here")
    return [(project, Places(profile), name) for project, profile, name in sorted(found) if name in (names or known)]


def keep_trainings(names: Sequence[str], dry_run: bool) -> Iterator[str]:
    """Keep these experiments' trainings, or all. Yields a line for each experiment that had any to keep."""
    occasion = f"on {datetime.now(UTC):%Y-%m-%d}, at commit {current_commit()}"
    for project, places, name in stored_experiments(names):
        store, made = Store(project / places.store(name)), places.trained(name)
        with store.locked():
            store.take_in(project / made["models"], project / made["runs"])
            _name_snapshots(store, project, project / places.plan("train", name))
            kept = _to_keep(store, name, outputs(project / made["runs"]), occasion)
            for old, new in () if dry_run else kept:
                _file_again(store, old, new)
        for snapshot in _nameless(store):
            print(f"{snapshot} is not kept, since the plan of that stopped training is gone.", file=sys.stderr)
        if kept:
            stopped = sum(not old.run.ended for old, _ in kept)
            counts = f"{len(kept) - stopped} finished" + f" and {stopped} stopped" * bool(stopped)
            yield f"  {name} ({places.profile}): {counts}; {_change(*kept[0])}"


def _to_keep(store: Store, name: str, made: dict[str, Receipt], occasion: str) -> list[tuple[Receipt, Receipt]]:
    """Pairs of a training and its receipt under today's code.

    Only those of one version of the code are kept: that of the present outputs, or with none, the latest. Older ones
    were made before a change that nobody vouched for.
    """
    stored = [(old, new) for old in store.receipts() if (new := _under_todays_code(old, name))]
    stale = sorted(
        ((old, new) for old, new in stored if old.key != new.key), key=lambda pair: -store.filed_at(pair[0].key)
    )
    if not stale:
        return []
    code = next(iter(made.values()), stale[0][0]).run.tags.get("code")
    kept: dict[str, tuple[Receipt, Receipt]] = {}
    for old, new in stale:
        if old.run.tags.get("code") == code and _is_further(store, old, new.key):
            number = 1 + sum(tag.startswith(KEPT) for tag in old.run.tags)
            kept.setdefault(
                new.key, (old, new.under(new.code, **{f"{KEPT}{number}": f"{occasion}; {_change(old, new)}"}))
            )
    return list(kept.values())


def _under_todays_code(receipt: Receipt, name: str) -> Receipt | None:
    """Its settings are read again, since a new release may add one with a default. None if they are no longer valid."""
    params = receipt.run.params
    try:
        config, recipe = parse_architecture(params["model"]), Recipe.parse(params["recipe"], "recipe")
        modules = [train.__name__, *training_modules(config)]
    except HohonetError:
        return None
    model = config.model_dump(mode="json")
    run = replace(receipt.run, params=params | {"model": model, "recipe": recipe.model_dump(mode="json")})
    return replace(receipt, run=run).under(with_noted(f"train/{name}", fingerprints(modules, texts_in(model))))


def _is_further(store: Store, old: Receipt, key: str) -> bool:
    """Whether it has anything to add to what is already filed under `key`."""
    if store.finished(key):
        return False
    if old.run.ended:
        return bool(store.finished(old.key))
    return _steps_saved(store.snapshot(old.key)) > _steps_saved(store.snapshot(key))


def _steps_saved(snapshot: Path) -> int:
    with redirect_stderr(io.StringIO()):  # it would say that a training goes on
        curve = Snapshots(snapshot).restore()
    return int(curve[-1]["step"]) if curve else 0


def _file_again(store: Store, old: Receipt, new: Receipt) -> None:
    """It stays under its old key too, in case the change is taken back."""
    store.set_aside(new.key)
    if old.run.ended:
        store.add(new, store.checkpoint(old.key))
    else:
        share(store.snapshot(old.key), store.snapshot(new.key))
        store.write(new)


def _change(old: Receipt, new: Receipt) -> str:
    if "code" not in old.run.tags:
        return "made by release 0.1.0"
    files = old.differences(new.code)
    more = f" and {len(files) - MOST_FILES_NAMED} more" * (len(files) > MOST_FILES_NAMED)
    return f"changed: {', '.join(files[:MOST_FILES_NAMED])}{more}" if files else "made elsewhere, by other code"


def _nameless(store: Store) -> list[Path]:
    return [path for path in store.folder.glob(f".{'?' * 16}.resume") if not store.receipt(path.stem[1:])]


def _name_snapshots(store: Store, project: Path, plan_file: Path) -> None:
    """Release 0.1.0 wrote no receipt for a stopped training. Its plan says what it was, until `resolve` runs again."""
    nameless = _nameless(store)
    file = json.loads(plan_file.read_bytes()) if nameless and plan_file.is_file() else {}
    if file.get("stage") != train.__name__ or not (project / file["plan"]["cache"]).is_dir():
        return
    plan = train.Plan.model_validate(file["plan"] | {"cache": project / file["plan"]["cache"]})
    for member in plan.members:
        training = train.training_of(plan, member, digest(file["code"]))
        if store.snapshot(training.key) in nameless:
            store.write(Receipt(training.record(f"{plan.name} {member.name}")))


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
