"""What a night works on: experiments of params.yaml, cut down to seconds."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hohonet.data.cache import Cache
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture, parse_architecture
from hohonet.settings import Settings
from hohonet.tasks.summary import make_summary
from hohonet.training.recipe import Recipe
from hohonet_pipeline.config.study import Study, pick
from hohonet_pipeline.stages.plan import Member

EXPERIMENTS = ("depth_stanford2d3d", "semantic_rgb", "layout_hohonet")
TASKS = ("depth", "semantic", "layout")
MAX_STEPS, MAX_BATCH = 60, 4
MAX_HOMES, MAX_PANORAMAS = 14, 4


class Data(Settings):
    format: str
    homes: Homes
    options: dict[str, Any]
    heights: tuple[int, ...]

    def make(self, out: Path) -> Cache:
        raw = out.with_name(f"{out.name}.raw")
        # So few homes are done before further workers would have started.
        generate(self.format, raw, self.homes, workers=1)
        cache = prepare(self.format, Source(raw), out, self.heights, options=self.options, workers=1)
        shutil.rmtree(raw)
        return cache


class Subject(Settings):
    table: str
    task: str
    data: str
    model: dict[str, Any]
    recipe: Recipe
    train_on: tuple[str, ...]
    test_on: tuple[str, ...]
    protocols: tuple[str, ...]
    headline: str  # the metric by which its table compares rows

    @property
    def config(self) -> Architecture:
        return parse_architecture(self.model)


class Setup(Settings):
    datasets: dict[str, Data]
    experiments: dict[str, Subject]
    timing_rounds: int

    def changes_since(self, accepted: "Setup") -> dict[str, str]:
        """In words, by each setting's dotted name."""
        then, now = accepted._flat(), self._flat()
        return {
            name: f"changed from {then.get(name, 'unset')} to {now.get(name, 'unset')}"
            for name in then | now
            if then.get(name) != now.get(name)
        }

    def _flat(self) -> dict[str, Any]:
        return pd.json_normalize(self.model_dump(mode="json")).to_dict("records")[0]


def choose(study: Study, keys: Sequence[str] = ()) -> Setup:
    experiments = {key: _subject(study, key) for key in keys or EXPERIMENTS}
    names = dict.fromkeys(subject.data for subject in experiments.values())
    datasets = {
        name: _data(study, name, {subject.config.height for subject in experiments.values() if subject.data == name})
        for name in names
    }
    return Setup(datasets=datasets, experiments=experiments, timing_rounds=study.profile.timing_rounds)


def _subject(study: Study, key: str) -> Subject:
    experiment = pick(study.experiments, key, "experiment", "--experiment")
    table, recipe, member = study.tables[experiment.table], experiment.recipe, Member(fold=[*experiment.folds, ""][0])
    if table.task not in TASKS or experiment.network.get("name") == "blind":
        raise HohonetError(f"--experiment: {key} is not a network in a table of {', '.join(TASKS)}")
    cut = {"steps": min(recipe.steps or MAX_STEPS, MAX_STEPS), "batch": min(recipe.batch, MAX_BATCH)}
    return Subject(
        table=experiment.table,
        task=table.task,
        data=experiment.data,
        model=experiment.network,
        recipe=recipe.model_copy(update=cut),
        train_on=tuple(member.splits(experiment.train_on)),
        test_on=tuple(member.splits(experiment.test_on)),
        protocols=tuple(make_summary(table.task).check_protocols(experiment.protocols or table.protocols)),
        headline=table.ranked_by or table.views[0].metrics[0],
    )


def _data(study: Study, key: str, heights: set[int]) -> Data:
    dataset = study.datasets[key]
    if dataset.origin != "synthetic":
        raise HohonetError(
            f"a night trains on synthetic homes, and the {study.name} profile's {key} is not. "
            "Use --stored to score its stored checkpoints again, or --profile demo"
        )
    homes = Homes.parse(dataset.homes or {}, f"datasets.{key}.homes")
    cut = {"homes": min(homes.homes, MAX_HOMES), "panoramas": min(homes.panoramas, MAX_PANORAMAS)}
    return Data(
        format=dataset.format,
        homes=homes.model_copy(update=cut),
        options=dataset.options,
        heights=tuple(sorted(heights)),
    )
