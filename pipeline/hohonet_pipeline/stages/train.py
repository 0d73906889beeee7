"""Train an experiment: one network for each fold and seed."""

import json
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.files import digest, write_json, write_text
from hohonet.models.network import parse_architecture
from hohonet.training.recipe import Recipe
from hohonet_pipeline.member_training import train_recorded
from hohonet_pipeline.stages.plan import Member, StagePlan


class Plan(StagePlan):
    name: str
    model: dict[str, Any]
    recipe: Recipe
    members: tuple[Member, ...]
    train_on: tuple[str, ...]
    cache: Path
    unfinished: Path  # DVC deletes a stage's outputs before it runs, so work in progress lies elsewhere
    models: Path
    curves: Path
    runs: Path


def run(plan: Plan) -> None:
    cache = Cache(plan.cache)
    work = plan.unfinished / digest([plan.identity, cache.description["content"]])
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(plan.unfinished.with_suffix(".lock"), timeout=0):
            runs = {member.name: _finished_run(plan, member, cache, work) for member in plan.members}
            plan.models.mkdir(parents=True, exist_ok=True)
            for name in runs:
                shutil.copyfile(work / f"{name}.safetensors", plan.models / f"{name}.safetensors")
            points = [{"member": name, **point} for name, record in runs.items() for point in record["curve"]]
            write_text(plan.curves, pd.DataFrame(points or [{"step": 0, "loss": None}]).to_csv(index=False))
            write_json(plan.runs, runs)
            shutil.rmtree(plan.unfinished)
    except Timeout:
        raise HohonetError(f"another process is still training {plan.name}; wait for it or end it") from None


def _finished_run(plan: Plan, member: Member, cache: Cache, work: Path) -> dict[str, Any]:
    receipt = work / f"{member.name}.json"
    if not receipt.exists():
        config, splits = parse_architecture(plan.model), member.splits(plan.train_on)
        recipe = plan.recipe.model_copy(update={"seed": member.seed})
        name, key = f"{plan.name} {member.name}", digest([work.name, member.name])
        record = train_recorded(name, key, config, recipe, cache, splits, work / f"{member.name}.safetensors")
        write_json(receipt, vars(record))
    return json.loads(receipt.read_bytes())
