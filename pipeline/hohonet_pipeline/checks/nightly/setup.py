"""What the nightly works on: experiments of params.yaml, cut down to seconds, and the real stages that run them."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

from hohonet import plugins
from hohonet.data.synthetic.generate import Homes
from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet.models.network import Architecture, parse_architecture
from hohonet.settings import Settings
from hohonet.tasks.summary import make_summary
from hohonet.training.recipe import Recipe
from hohonet_pipeline.config.study import PARAMS, Study, pick
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.planning import MAIN_REPORT, Planner
from hohonet_pipeline.stages.plan import Member
from hohonet_pipeline.stages.reads import NOTES
from hohonet_pipeline.stages.runner import run_stage

EXPERIMENTS = ("depth_stanford2d3d", "semantic_rgb", "layout_hohonet")
TASKS = ("depth", "semantic", "layout")
MAX_STEPS, MAX_BATCH = 60, 4
MAX_HOMES, MAX_PANORAMAS = 14, 4
SCRATCH = Places("nightly")
# The stages stay on this CPU and in this process, and tell no server of their runs.
ALONE = {"CUDA_VISIBLE_DEVICES": "", "HOHONET_CORES": "1", "HOHONET_TRAIN_PROCESSES": "1", "MLFLOW_TRACKING_URI": ""}


class SmallDataset(Settings):
    format: str
    homes: Homes
    options: dict[str, Any]
    heights: tuple[int, ...]


class SmallExperiment(Settings):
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
    """All the settings that a baseline is measured with."""

    datasets: dict[str, SmallDataset]
    experiments: dict[str, SmallExperiment]
    timing_rounds: int

    def changes_since(self, accepted: "Setup") -> dict[str, str]:
        """Each setting that differs, by its dotted name, with its change in words."""
        then, now = (pd.json_normalize(each.model_dump(mode="json")).to_dict("records")[0] for each in (accepted, self))
        return {
            name: f"changed from {then.get(name, 'unset')} to {now.get(name, 'unset')}"
            for name in then | now
            if then.get(name) != now.get(name)
        }


def choose(study: Study, keys: Sequence[str] = ()) -> Setup:
    """The experiments `keys`, or else the usual three, with their datasets."""
    experiments = {key: _shortened(study, key) for key in keys or EXPERIMENTS}
    names = dict.fromkeys(experiment.data for experiment in experiments.values())
    datasets = {
        name: _data(study, name, {each.config.height for each in experiments.values() if each.data == name})
        for name in names
    }
    return Setup(datasets=datasets, experiments=experiments, timing_rounds=study.profile.timing_rounds)


def _shortened(study: Study, key: str) -> SmallExperiment:
    experiment = pick(study.experiments, key, "experiment", "--experiment")
    table, recipe, first = study.tables[experiment.table], experiment.recipe, Member(fold=[*experiment.folds, ""][0])
    if table.task not in TASKS or parse_architecture(experiment.network).is_baseline:
        raise HohonetError(f"--experiment: {key} is not a network in a table of {', '.join(TASKS)}")
    cut = {"steps": min(recipe.steps or MAX_STEPS, MAX_STEPS), "batch": min(recipe.batch, MAX_BATCH)}
    return SmallExperiment(
        table=experiment.table,
        task=table.task,
        data=experiment.data,
        model=experiment.network,
        recipe=recipe.model_copy(update=cut),
        train_on=tuple(first.splits(experiment.train_on)),
        test_on=tuple(first.splits(experiment.test_on)),
        protocols=tuple(make_summary(table.task).check_protocols(experiment.protocols or table.protocols)),
        headline=table.ranked_by or table.views[0].metrics[0],
    )


def _data(study: Study, key: str, heights: set[int]) -> SmallDataset:
    dataset = study.datasets[key]
    if dataset.origin != "synthetic":
        raise HohonetError(
            f"the nightly trains on synthetic homes, and the {study.name} profile's {key} is not. "
            "Use --stored to score its stored checkpoints again, or --profile demo"
        )
    homes = Homes.parse(dataset.homes or {}, f"datasets.{key}.homes")
    cut = {"homes": min(homes.homes, MAX_HOMES), "panoramas": min(homes.panoramas, MAX_PANORAMAS)}
    return SmallDataset(
        format=dataset.format,
        homes=homes.model_copy(update=cut),
        options=dataset.options,
        heights=tuple(sorted(heights)),
    )


class Stages:
    """Plans a setup with the real planner and runs the real stages, in a scratch workspace that each call empties."""

    def __init__(self, setup: Setup, work: Path) -> None:
        self.setup, self.here = setup, work.absolute() / "workspace"

    def prepare(self, dataset: str) -> Path:
        """Generate and prepare a dataset's homes. Returns the cache."""
        with self._workspace(dataset, {}):
            _run(dataset, "source", "prepare")
        return self.here / SCRATCH.cache(dataset)

    def train(self, key: str, cache: Path, seed: int) -> tuple[Path, pd.DataFrame, pd.DataFrame]:
        """Train an experiment on `cache` and score it. Returns its checkpoint, its curve and its per-sample scores."""
        # Only float32 is the same arithmetic on every CPU, so that one spread holds for them all.
        recipe = self.setup.experiments[key].recipe.model_dump(mode="json") | {"seed": seed, "precision": "fp32"}
        scores, outputs = self.score(key, cache, recipe=recipe), SCRATCH.trained(key)
        (checkpoint,) = (self.here / outputs["models"]).glob("*.safetensors")
        return checkpoint, pd.read_csv(self.here / outputs["curves"]), scores

    def score(self, key: str, cache: Path, **changes: Any) -> pd.DataFrame:
        """Run `train` and `score` on `cache`, with `changes` such as given `weights`. Returns the per-sample scores."""
        experiment, cache = self.setup.experiments[key], cache.absolute()
        # Its scores are shown nowhere, so it may be scored on what it saw.
        entry = experiment.model_dump(mode="json", exclude={"headline"}) | {"row": key, "allow_overlap": True}
        views = [{"metrics": [experiment.headline], "protocols": experiment.protocols}]
        table = {"title": key, "task": experiment.task, "report": MAIN_REPORT, "views": views}
        sections = {"experiments": {key: entry | changes}, "tables": {experiment.table: table}}
        with self._workspace(experiment.data, sections):
            SCRATCH.cache(experiment.data).parent.mkdir(parents=True)
            SCRATCH.cache(experiment.data).symlink_to(cache)
            _run(key, "train", "score")
            return pd.read_parquet(SCRATCH.scores(experiment.table, key) / "scores.parquet")

    @contextmanager
    def _workspace(self, dataset: str, sections: dict[str, Any]) -> Iterator[None]:
        """Enter the workspace, with a params.yaml of one dataset and these `sections`, and write its plans.

        It links to the user's files, which plugins may read, but to none that a stage writes.
        """
        shutil.rmtree(here := self.here, ignore_errors=True)
        own = {PARAMS, Path("nightly"), Path("tracking"), Path("data"), SCRATCH.root, Path(plugins.OWN), NOTES}
        for path in {*Path().glob("[!.]*"), *Path("data").glob("*"), *Path(plugins.OWN).glob("*")} - own:
            (here / path).parent.mkdir(parents=True, exist_ok=True)
            (here / path).symlink_to(path.absolute())
        entry = self.setup.datasets[dataset].model_dump(mode="json") | {"origin": "synthetic", "report": MAIN_REPORT}
        params: dict[str, Any] = {name: {} for name in ("templates", "experiments", "reuses", "tables")}
        params |= {"profile": SCRATCH.profile, "profiles": {SCRATCH.profile: {}}, "datasets": {dataset: entry}}
        params |= {"reports": {MAIN_REPORT: {"title": "Nightly", "suffix": ""}}, "timed": [], "figures": []}
        write_json(here / PARAMS, params | sections)  # JSON is YAML too
        with chdir(here), patch.dict(os.environ, ALONE):
            for path, plan in Planner(Study()).plans().items():
                write_json(path, plan)
            yield


def _run(key: str, *stages: str) -> None:
    for stage in stages:
        run_stage(SCRATCH.plan(stage, key))
