"""Score one row of a table: every fold, seed and protocol, sample by sample."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from hohonet.data.cache import DESCRIPTION, Cache
from hohonet.data.class_lists import classes_of
from hohonet.data.images import resize_image, resize_nearest, write_image
from hohonet.devices import pick_device
from hohonet.errors import HohonetError
from hohonet.files import atomic, sha256, write_json
from hohonet.inference.gallery import PANEL_HEIGHT, make_gallery
from hohonet.models.checkpoints import load_checkpoint
from hohonet.models.network import Network
from hohonet.models.seen import UNKNOWN, Seen
from hohonet.tasks.overlap import Overlap
from hohonet.tasks.saved import SavedPredictions
from hohonet.training.evaluator import evaluate
from hohonet.training.recognising import ScoredPanoramas
from hohonet.training.seeing import seen_by
from hohonet_pipeline.environment import environment, versions
from hohonet_pipeline.stages.plan import Member, StagePlan

ADVICE = "Change its `train_on` or `test_on`, or give its entry `allow_overlap: true` to score it with a mark"


class Plan(StagePlan):
    name: str
    task: str
    members: tuple[Member, ...]
    test_on: tuple[str, ...]
    by_fold: bool  # on another dataset than its own, every fold's model is scored on the same panoramas
    protocols: tuple[str, ...]
    align: bool
    predictions: tuple[Path, int, str] | None  # a folder to score in place of the models, its height and its digest
    cache: Path
    models: Path
    out: Path
    allow_overlap: bool
    trained_on: tuple[Path, tuple[str, ...]] | None  # the cache and the splits, if the models were trained here

    def splits(self, member: Member) -> tuple[str, ...]:
        return tuple(member.splits(self.test_on)) if self.by_fold else self.test_on


def run(plan: Plan) -> None:
    cache = Cache(plan.cache)
    gallery = make_gallery(plan.task, classes_of(cache))
    records = dict(_checked_records(plan, cache))
    examples, checkpoints = [], {}
    frames: list[pd.DataFrame] = []

    def keep(case: Any, prediction: Any) -> None:
        gallery.add(case, prediction)
        examples.append((case, prediction))

    for member in plan.members:
        checkpoint = plan.models / f"{member.name}.safetensors"
        if plan.predictions:
            folder, height, checkpoints[member.name] = plan.predictions
            model: Any = SavedPredictions(folder, plan.task, height, classes_of(cache))
        else:
            model, checkpoints[member.name] = load_checkpoint(checkpoint), sha256(checkpoint)
        splits, on_example = plan.splits(member), None if frames else keep
        scores = evaluate(model, cache, plan.task, splits, plan.protocols, align=plan.align, on_example=on_example)
        frames.append(scores.assign(fold=member.fold, seed=member.seed))

    with atomic(plan.out / "scores.parquet") as temporary:
        pd.concat(frames, ignore_index=True).to_parquet(temporary, index=False)
    write_image(plan.out / "gallery.jpg", gallery.picture(), quality=80)
    if plan.task == "depth":
        _save_errors(plan.out / "errors.npz", examples)
    rejects = cache.table("rejects")
    data = cache.description | {"panoramas": len(cache) + len(rejects), "damaged": int((~rejects["by_rule"]).sum())}
    about: dict[str, Any] = {"identity": plan.identity, "checkpoints": checkpoints, "data": data}
    about["caption"] = gallery.caption
    about["environment"] = versions() if plan.predictions else environment(pick_device(), torch.float32)
    about["overlap"] = {name: overlap.to_json() for name, (_, overlap) in records.items()}
    # Saved predictions and the authors' weights do not say what they come from.
    about["synthetic_models"] = bool(records) and all(is_synthetic for is_synthetic, _ in records.values())
    about |= {"kept": sha256(kept)} if (kept := plan.models / "kept.json").is_file() else {}
    write_json(plan.out / "about.json", about)


def _checked_records(plan: Plan, cache: Cache) -> Iterator[tuple[str, tuple[bool, Overlap]]]:
    """By member: whether it saw only synthetic data, and its overlap. All are checked before any is scored."""
    panoramas: dict[tuple[str, ...], ScoredPanoramas] = {}
    for member in () if plan.predictions else plan.members:
        model, splits = load_checkpoint(plan.models / f"{member.name}.safetensors"), plan.splits(member)
        seen = model.seen or _seen_by_plan(plan, member, model)
        overlap = panoramas.setdefault(splits, ScoredPanoramas(cache, plan.task, splits, model)).overlap(seen)
        if overlap.count and not plan.allow_overlap:
            raise HohonetError(
                f"{plan.name} is not scored on {' and '.join(splits)} of {plan.cache}. Its model {member.name} has "
                f"seen {overlap.describe()}. {ADVICE}"
            )
        yield member.name, (seen.is_synthetic, overlap)


def _seen_by_plan(plan: Plan, member: Member, model: Network) -> Seen:
    """For a checkpoint with no record. A training that was kept from the first release saw what its plan says."""
    if plan.trained_on is None:
        return UNKNOWN
    folder, splits = plan.trained_on
    if not (folder / DESCRIPTION).is_file():
        raise HohonetError(
            f"the model of {plan.name} has no record of what it saw, and {folder}, which would tell, is not here. "
            f"Run `dvc pull prepare@{folder.name}`"
        )
    return seen_by(model.config, Cache(folder), member.splits(splits))


def _save_errors(path: Path, examples: list[tuple[Any, np.ndarray]]) -> None:
    """The examples' absolute errors, from which a report draws the advantage of one row over another."""
    errors = [np.where(case.depth > 0, np.abs(depth - case.depth), np.nan) for case, depth in examples]
    with atomic(path) as temporary:
        np.savez(
            temporary,
            ids=[case.id for case, _ in examples],
            images=[resize_image(case.image, PANEL_HEIGHT) for case, _ in examples],
            errors=np.array([resize_nearest(error, PANEL_HEIGHT) for error in errors], dtype=np.float16),
        )
