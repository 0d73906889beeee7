"""Planning each experiment's training."""

import os
from dataclasses import dataclass
from pathlib import Path

from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.files import sha256
from hohonet.models.loading import load_model, loading_modules
from hohonet.models.network import Architecture, parse_architecture
from hohonet.tasks.objective import make_objective, objective_module
from hohonet.tasks.saved import SavedPredictions
from hohonet.training.recipe import Recipe
from hohonet_pipeline.config.schema import Experiment
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.places import Places
from hohonet_pipeline.resolve.datasets import PlannedDataset
from hohonet_pipeline.resolve.plans import PlanFile, not_run, planned
from hohonet_pipeline.sources.manifest import describe
from hohonet_pipeline.stages import adopt, train
from hohonet_pipeline.stages.plan import Member


@dataclass(frozen=True)
class PlannedExperiment:
    settings: Experiment
    config: Architecture
    members: tuple[Member, ...]
    plan: PlanFile
    absent: str | None = None  # why it has nothing to score
    predictions: tuple[Path, int, str] | None = None

    @property
    def given(self) -> list[Path]:
        """The files and folders that stand in for its training."""
        weights = self.plan.get("plan", {}).get("weights", {}).values()
        return [self.predictions[0]] if self.predictions else [Path(path) for path, _ in weights]


def plan_experiment(key: str, study: Study, data: PlannedDataset, places: Places) -> PlannedExperiment:
    experiment, where, outputs = study.experiments[key], f"experiments.{key}", places.trained(key)
    config, folds = parse_architecture(experiment.network, f"{where}.model"), experiment.folds or ("",)
    if experiment.weights and experiment.predictions:
        raise HohonetError(f"{where}: set either `weights` or `predictions`")
    if experiment.weights:
        return _plan_adoption(experiment, where, outputs)
    if experiment.predictions:
        folder = given_path(experiment.predictions, f"{where}.predictions")
        config = SavedPredictions(folder, experiment.task, config.height).config
        plan = not_run("its predictions are given", *outputs.values())
        predictions = (folder, config.height, describe(Source(folder), memo=None)["sha256"])
        return PlannedExperiment(
            experiment, config, tuple(Member(fold=fold) for fold in folds), plan, None, predictions
        )

    recipe = Recipe() if config.is_baseline else experiment.recipe
    seeds = range(recipe.seed, recipe.seed + (1 if config.is_baseline else study.parameters.seeds))
    members = tuple(Member(fold=fold, seed=seed) for fold in folds for seed in seeds)
    if absent := data.absent or _switched_off(key, study):
        return PlannedExperiment(experiment, config, members, not_run(absent, *outputs.values()), absent)
    make_objective(config, recipe.augment)
    training = train.Plan(
        name=key,
        model=config.model_dump(mode="json"),
        baseline=config.is_baseline,
        recipe=recipe,
        members=members,
        train_on=experiment.train_on,
        cache=places.cache(experiment.data),
        store=places.store(key),
        **outputs,
    )
    return PlannedExperiment(experiment, config, members, planned(training, training_modules(config)))


def training_modules(config: Architecture) -> list[str]:
    """Those that the train stage picks by name."""
    return [*config.modules_used(), objective_module(config)]


def given_path(text: str, where: str) -> Path:
    """The file of an entry's `weights`, or the folder of its `predictions`."""
    path = Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 (Path's raises for an unknown user)
    if not path.exists():
        raise HohonetError(f"{where}: {path} does not exist")
    return path


def _switched_off(key: str, study: Study) -> str | None:
    if not study.parameters.train:
        return "`train` is false, and it has no `weights`"
    if study.profile.only is not None and key not in study.profile.only:
        return f"it is not in the `only` list of the {study.name} profile"
    return None


def _plan_adoption(experiment: Experiment, where: str, outputs: dict[str, Path]) -> PlannedExperiment:
    given = experiment.weights if isinstance(experiment.weights, dict) else {"": str(experiment.weights)}
    if not set(given) <= set(experiment.folds or [""]):
        form = (
            f"a file for each fold that you have, of {', '.join(experiment.folds)}" if experiment.folds else "one file"
        )
        raise HohonetError(f"{where}.weights must be {form}")
    files = {Member(fold=fold): given_path(path, f"{where}.weights") for fold, path in given.items()}
    config, *others = (load_model(path).config for path in files.values())
    if any(other != config for other in others):
        raise HohonetError(f"{where}.weights hold different networks")
    adoption = adopt.Plan(weights={member.name: (path, sha256(path)) for member, path in files.items()}, **outputs)
    return PlannedExperiment(experiment, config, tuple(files), planned(adoption, loading_modules(config)))
