"""Scoring one checkpoint, or one folder of predictions, outside DVC."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from hohonet.data.cache import Cache
from hohonet.data.class_lists import classes_of
from hohonet.data.images import encode_image
from hohonet.errors import HohonetError
from hohonet.git_ignore import ignore_in_git
from hohonet.models.loading import load_model
from hohonet.tasks.gallery import make_gallery
from hohonet.tasks.overlap import Overlap
from hohonet.tasks.saved import SavedPredictions
from hohonet.tasks.scorer import scorer_class
from hohonet.tasks.summary import OVERALL, make_summary
from hohonet.training.evaluator import ScoredPanoramas, evaluate
from hohonet_pipeline.cli import outputs
from hohonet_pipeline.stages.own_data import is_cache, opened

USUAL_HEIGHT = 512


def evaluate_one(
    data: Path,
    *,
    weights: Path | None,
    predictions: Path | None,
    task: str | None,
    splits: Sequence[str],
    protocols: Sequence[str],
    align: bool,
    height: int | None,
    out: Path | None,
    device: str,
) -> Iterator[str]:
    """The lines to show. Without `task`, every task of the model that has labels is scored."""
    if bool(weights) == bool(predictions):
        raise HohonetError("give either --weights or --predictions")
    if out and out.is_file():
        raise HohonetError(f"--out must be a folder, and {out} is a file")
    if weights:
        model = load_model(weights)
        if height not in (None, model.config.height):
            raise HohonetError(f"--height is for saved predictions; {weights} works at {model.config.height}")
        height = model.config.height
    height = height or min(USUAL_HEIGHT, max(Cache(data).heights) if is_cache(data) else USUAL_HEIGHT)
    task = task and task.lower().replace("-", "_")
    with opened(data, height) as cache:
        if predictions:
            model = SavedPredictions(predictions, task, height, classes_of(cache))
        tasks = [task] if task else _labelled(model.config.tasks, cache, splits)
        folders = {name: out / name if len(tasks) > 1 else out for name in tasks} if out else {}
        for folder in folders.values():
            outputs.require_room_for_scores(folder)
        for name in tasks:
            gallery = make_gallery(name, classes_of(cache))
            on_example = gallery.add if out else None
            scores = evaluate(model, cache, name, splits, protocols, align=align, device=device, on_example=on_example)
            overlap = ScoredPanoramas(cache, name, splits, model).overlap(model.seen) if weights else None
            scores.attrs["overlap"] = overlap and overlap.to_json()
            yield from _lines(name, scores, overlap)
            if out:
                if not (cache.description["synthetic"] and model.seen and model.seen.is_synthetic):
                    ignore_in_git(folders[name], [outputs.SCORES, outputs.GALLERY])
                outputs.write_scores(folders[name], scores, encode_image(gallery.picture(), ".jpg"))


def _labelled(tasks: Sequence[str], cache: Cache, splits: Sequence[str]) -> Sequence[str]:
    """If none is, the first: its scorer will say what is missing."""
    index = cache.index.iloc[cache.select(splits)]
    return [task for task in tasks if index[f"has_{scorer_class(task).label}"].any()] or tasks[:1]


def _lines(task: str, scores: pd.DataFrame, overlap: Overlap | None) -> Iterator[str]:
    summary = make_summary(task)
    for name, part in scores.groupby("protocol", sort=False):
        yield f"{task}, protocol {name}: {summary.protocols[name]}"
        for estimate in summary.estimates(part):
            metric = estimate.metric
            value, low, high = (f"{number:.{metric.digits}f}" for number in (estimate.value, *estimate.interval))
            if estimate.stratum == OVERALL:
                interval = "" if low == "nan" else f"95%: {low} to {high}, "
                yield f"  {metric.title}: {value}{metric.unit}  ({interval}n = {estimate.n})"
            elif metric.name == "miou":
                yield f"    IoU of {estimate.stratum}: {value}{metric.unit}"
        found = overlap.describe() if overlap else "unknown, since saved predictions do not say what was trained on"
        warning = ". This is no score on unseen data" if overlap and overlap.count else ""
        yield f"  Overlap with training: {found}{warning}"
