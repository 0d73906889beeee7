"""What a profile needs that is not there yet, and rough estimates of its disk and time."""

import math
import shlex
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from hohonet.data.synthetic.generate import Homes
from hohonet.devices import autocast, pick_device, pick_dtype, to_device
from hohonet.inference.timing import describe_device
from hohonet.models.architectures.hohonet import HoHoNetConfig
from hohonet.models.network import parse_architecture
from hohonet_pipeline.sources.needs import download_size, missing
from hohonet_pipeline.sources.state import fingerprint
from hohonet_pipeline.stages.plan import Member
from hohonet_pipeline.study.loading import Study
from hohonet_pipeline.study.places import Places
from hohonet_pipeline.study.planning import Planner
from hohonet_pipeline.study.schema import Dataset, Experiment

# Colour, float32 depth and one byte of class, for the formats that have them.
BYTES_PER_PIXEL = {"matterport3d": 7, "stanford2d3d": 8, "matterport_layout": 3, "zind": 3}
BYTES_PER_CHECKPOINT = 150e6
TRAINING_SHARE = 0.8
# ZInD has up to 230,000 pairs, and PSMNet sees two panoramas and three floor views of each.
PAIRS_PER_PANORAMA, TWO_VIEW_COST = 3.4, 3


@dataclass(frozen=True)
class Finding:
    text: str
    is_problem: bool = False


def diagnose(study: Study, estimate_time: bool = True) -> Iterator[Finding]:
    Planner(study).plans()
    yield Finding(f"params.yaml is valid; the profile is {study.name}")
    for program in ("git", "dvc", "hohonet"):
        if not shutil.which(program):
            yield Finding(
                f"`{program}` is not on PATH; activate the environment with `source .venv/bin/activate`", True
            )
    trained_on = {experiment.data for experiment in study.experiments.values()}
    needed = 0.0
    for key, dataset in study.datasets.items():
        source = dataset.source or dataset.format
        if dataset.origin == "none":
            continue
        if dataset.origin == "synthetic":
            yield Finding(f"{key}: about {_panoramas(dataset):,} synthetic panoramas, made on the spot")
        elif key not in trained_on and not fingerprint(Path(), source):
            yield Finding(f"{key}: optional, and not set (`hohonet source {shlex.quote(source)} PATH`)")
            continue
        else:
            steps = missing(Path(), source)
            yield from [Finding(f"{key}: {step}", True) for step in steps] or [Finding(f"{key}: set")]
            needed += download_size(Path(), source)
        if not (Places(study.name).cache(key) / "cache.json").exists():
            pixels = _panoramas(dataset) * sum(2 * height**2 for height in dataset.heights)
            needed += pixels * BYTES_PER_PIXEL.get(dataset.format, 8)

    experiments = list(to_train(study).values())
    trainings = study.parameters.seeds * sum(len(experiment.folds) or 1 for experiment in experiments)
    needed, free = needed + trainings * BYTES_PER_CHECKPOINT, shutil.disk_usage(".").free
    yield Finding(
        f"disk: up to about {needed / 1e9:,.0f} GB more with whole datasets; {free / 1e9:,.0f} GB are free",
        needed > free,
    )
    if experiments and estimate_time:
        yield Finding(f"time: {trainings} trainings, {_time(study, experiments)}")


def to_train(study: Study) -> dict[str, Experiment]:
    return {
        key: experiment
        for key, experiment in study.experiments.items()
        if not (experiment.weights or experiment.predictions or experiment.model.get("name") == "blind")
        if study.parameters.train and key in (study.profile.only or [key])
    }


def expected_samples(study: Study, experiment: Experiment, fold: str = "") -> int:
    """In one epoch, with the whole dataset."""
    dataset, (split,) = study.datasets[experiment.data], Member(fold=fold).splits(("train",))
    published = experiment.counts.get(split) if dataset.origin == "real" else None
    panoramas = published or TRAINING_SHARE * _panoramas(dataset)
    return round(panoramas * (PAIRS_PER_PANORAMA if experiment.task == "two_view" else 1))


def duration(seconds: float) -> str:
    if seconds > 1000 * 3600:
        return f"{seconds / 86400:,.0f} days"
    return f"{seconds / 3600:,.1f} hours" if seconds > 3600 else f"{seconds / 60:.1f} minutes"


def _panoramas(dataset: Dataset) -> int:
    if dataset.origin == "synthetic":
        homes = Homes.parse(dataset.homes or {}, "homes")
        return homes.homes * homes.panoramas
    return dataset.panoramas or 0


def _time(study: Study, experiments: list[Experiment]) -> str:
    """One step of the profile's usual network is timed here, and every training is scaled from it by its pixels."""
    config, device = HoHoNetConfig.parse(study.settings("hohonet")["model"], "templates.hohonet.model"), pick_device()
    batch = 4 if device.type == "cuda" or config.height < 256 else 1
    model, x = config.build(), torch.rand(batch, 3, config.height, 2 * config.height, device=device)
    to_device(model, device)
    fastest = math.inf
    for _ in range(3):
        start = time.perf_counter()
        with autocast(device, pick_dtype("auto", device)):
            loss = model(x)["depth"].mean()
        loss.backward()
        loss.item()
        fastest = min(fastest, time.perf_counter() - start)

    pixels = 0.0
    for experiment in experiments:
        recipe, height = experiment.recipe, parse_architecture(experiment.network).height
        samples = recipe.steps * recipe.batch if recipe.steps else recipe.epochs * expected_samples(study, experiment)
        samples *= TWO_VIEW_COST if experiment.task == "two_view" else 1
        pixels += samples * height**2 * (len(experiment.folds) or 1) * study.parameters.seeds
    amount = duration(fastest * pixels / (batch * config.height**2))
    return f"roughly {amount} on {describe_device(device)}, scaled from one timed step; --measure times every network"
