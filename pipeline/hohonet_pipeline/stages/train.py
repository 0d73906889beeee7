"""Train an experiment: one network for each fold and seed."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
from torch import distributed

from hohonet import ranks
from hohonet.data.cache import Cache
from hohonet.devices import pick_device
from hohonet.files import digest, share, write_json, write_text
from hohonet.models.network import parse_architecture
from hohonet.training.environment import Environment
from hohonet.training.recipe import Recipe
from hohonet_pipeline import torchrun
from hohonet_pipeline.environment import continued, environment_in
from hohonet_pipeline.lineage.record import KEPT
from hohonet_pipeline.reads import code_run, is_watching, noted, opened
from hohonet_pipeline.stages.curves import EMPTY_CURVE
from hohonet_pipeline.stages.plan import Member, StagePlan
from hohonet_pipeline.store import Receipt, Store
from hohonet_pipeline.tracking import Run
from hohonet_pipeline.training import Training


class Plan(StagePlan):
    name: str
    model: dict[str, Any]
    recipe: Recipe
    members: tuple[Member, ...]
    train_on: tuple[str, ...]
    cache: Path
    store: Path
    models: Path
    curves: Path
    runs: Path


def run(plan: Plan) -> None:
    """Train the members that the store lacks, or all of them if the stage is forced.

    So a stopped stage goes on, as does one with more seeds, or whose cache changed in nothing that it read.
    """
    store = Store(plan.store)
    if is_watching() and plan.model["name"] != "blind":
        parse_architecture(plan.model).build()  # the files that this opens belong to the key from the first step
    processes = Environment.read().HOHONET_TRAIN_PROCESSES
    if processes > 1 and not distributed.is_torchelastic_launched() and _has_steps_left(plan, store):
        ranks.share(plan.recipe.batch, processes)
        torchrun.launch(plan, processes, plan.store.with_suffix(".log"))
        return
    ranks.join(pick_device())
    with ExitStack() as held:
        ranks.on_first(held.enter_context, store.locked())
        receipts = {member.name: _trained(plan, member, store) for member in plan.members}
        ranks.on_first(_write_outputs, plan, store, receipts)


def training_of(plan: Plan, member: Member, code: str) -> Training:
    recipe, splits = plan.recipe.model_copy(update={"seed": member.seed}), member.splits(plan.train_on)
    return Training(parse_architecture(plan.model), recipe, Cache(plan.cache), splits, code)


def _has_steps_left(plan: Plan, store: Store) -> bool:
    keys = (training_of(plan, member, digest(code_run(plan.code))).key for member in plan.members)
    return plan.model["name"] != "blind" and not all(_reusable(plan, store, key) for key in keys)


def _reusable(plan: Plan, store: Store, key: str) -> Receipt | None:
    receipt = store.finished(key)
    if plan.forced_at:  # what has ended since then is this run's own work, before a retry
        return receipt if receipt and (receipt.run.ended or 0) > plan.forced_at else None
    return receipt or store.borrow(key)


def _trained(plan: Plan, member: Member, store: Store) -> Receipt:
    code = ranks.on_first(code_run, plan.code)
    training = training_of(plan, member, digest(code))
    key = training.key
    ranks.on_first(store.extend, key, code, noted(plan.stage), opened())
    if receipt := ranks.on_first(_reusable, plan, store, key):
        advice = f"`hohonet run --force train@{plan.name}` trains it anew"
        ranks.on_first(print, f"{member.name} is already trained on these settings, code and data. {advice}")
        return receipt
    before = ranks.on_first(_make_room, plan, member, store, key, code)
    filed: list[Receipt] = []

    def file(run: Run) -> None:
        run.tags |= {} if run.ended else continued(before, environment_in(run.tags))
        # The user's code may have opened more files as it ran, and they belong to the key.
        filed.append(Receipt(run, forced=bool(plan.forced_at)).under(code_run(plan.code) if run.ended else code))
        if filed[-1].key == key:
            store.write(filed[-1])
        else:
            store.set_aside(filed[-1].key)
            store.add(filed[-1], store.checkpoint(key))
            for path in store.files(key):
                path.unlink()

    training.run(f"{plan.name} {member.name}", store.checkpoint(key), on_record=file)
    return ranks.on_first(filed.pop)


def _make_room(plan: Plan, member: Member, store: Store, key: str, code: dict[str, str]) -> dict[str, str]:
    """Set aside what must not be gone on from. Returns the environment of a stopped training that will be."""
    known = store.receipt(key)
    if known and known.run.ended and not plan.forced_at:
        print(f"The stored checkpoint of {member.name} is lost or damaged, so it is trained again.")
    if (known and known.run.ended) or (plan.forced_at and not (known and known.forced)):
        store.set_aside(key)
    elif known and store.snapshot(key).exists():
        return environment_in(known.run.tags)
    elif others := [other for other in store.receipts() if other.key_under(digest(code)) == key != other.key]:
        files = ", ".join(max(others, key=lambda other: other.run.started).differences(code)[:3]) or "its code"
        print(
            f"{member.name} is trained again, since {files} changed. If that was harmless, stop and run `hohonet keep`."
        )
    return {}


def _write_outputs(plan: Plan, store: Store, receipts: dict[str, Receipt]) -> None:
    for name, receipt in receipts.items():
        share(store.checkpoint(receipt.key), plan.models / f"{name}.safetensors")
    points = [{"member": name, **point} for name, receipt in receipts.items() for point in receipt.run.curve]
    write_text(plan.curves, pd.DataFrame(points).to_csv(index=False) if points else EMPTY_CURVE)
    kept = {name: [note for tag, note in it.run.tags.items() if tag.startswith(KEPT)] for name, it in receipts.items()}
    if any(kept.values()):  # scores and tables do not depend on the runs, and lineage must learn of this
        write_json(plan.models / "kept.json", kept)
    write_json(plan.runs, {name: vars(receipt.run) for name, receipt in receipts.items()})
