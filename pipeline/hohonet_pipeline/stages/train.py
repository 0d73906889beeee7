"""Train an experiment: one network for each fold and seed."""

import json
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.files import write_json, write_text
from hohonet.models.network import parse_architecture
from hohonet.training.recipe import Recipe
from hohonet_pipeline.stages.plan import Member, StagePlan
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
    """DVC deletes a stage's outputs before it runs, so trainings are kept in a store, under their keys.

    A stopped stage goes on from there, as does one with more seeds, or whose cache changed in nothing that it read.
    """
    plan.store.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(plan.store.with_suffix(".lock"), timeout=0):
            runs = {member.name: _trained(plan, member) for member in plan.members}
            plan.models.mkdir(parents=True, exist_ok=True)
            for name, record in runs.items():
                _share(plan.store / f"{record['key']}.safetensors", plan.models / f"{name}.safetensors")
            points = [{"member": name, **point} for name, record in runs.items() for point in record["curve"]]
            write_text(plan.curves, pd.DataFrame(points or [{"step": 0, "loss": None}]).to_csv(index=False))
            write_json(plan.runs, runs)
            current = {record["key"] for record in runs.values()}
            for file in plan.store.iterdir():
                if file.stem not in current:
                    file.unlink()
    except Timeout:
        raise HohonetError(f"another process is still training {plan.name}; wait for it or end it") from None


def _trained(plan: Plan, member: Member) -> dict[str, Any]:
    recipe = plan.recipe.model_copy(update={"seed": member.seed})
    training = Training(
        parse_architecture(plan.model), recipe, Cache(plan.cache), member.splits(plan.train_on), plan.code
    )
    receipt = plan.store / f"{training.key}.json"
    if receipt.exists():
        print(
            f"{member.name} is already trained on these settings, code and data. To train it anew, delete {plan.store}"
        )
    else:
        write_json(receipt, vars(training.run(f"{plan.name} {member.name}", receipt.with_suffix(".safetensors"))))
    return json.loads(receipt.read_bytes())


def _share(stored: Path, output: Path) -> None:
    output.unlink(missing_ok=True)
    try:
        output.hardlink_to(stored)
    except OSError:  # the file system has no links
        shutil.copyfile(stored, output)
