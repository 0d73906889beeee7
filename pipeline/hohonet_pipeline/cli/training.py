"""Training or fine-tuning one network outside DVC, on data of the user's choice."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from hohonet import ranks
from hohonet.data.cache import Cache
from hohonet.data.class_lists import classes_of
from hohonet.data.record import CLASSES
from hohonet.devices import pick_device
from hohonet.errors import HohonetError
from hohonet.files import digest, sha256, share
from hohonet.git_ignore import ignore_in_git
from hohonet.models.loading import load_model
from hohonet.models.network import UNKNOWN, Architecture, Network, parse_architecture
from hohonet.tasks.objective import objective_module
from hohonet.tasks.semantic.classes import predicted_classes
from hohonet_pipeline.cli import outputs
from hohonet_pipeline.config.overrides import Values, merge
from hohonet_pipeline.config.schema import Experiment
from hohonet_pipeline.core.fingerprints import fingerprints
from hohonet_pipeline.stages import own_data
from hohonet_pipeline.stages.training import Start, Training
from hohonet_pipeline.tracking.publishing import publish_or_keep
from hohonet_pipeline.tracking.runs import STORE

LABEL_OF_TASK = {"depth": "depth", "semantic": "semantic", "layout": "layout", "two_view": "layout"}
# Twenty pictures are too few to measure batch statistics by, or to bear large steps.
RECIPE = {
    "steps": 100,
    "batch": 4,
    "optimiser": "adamw",
    "learning_rate": 2e-4,
    "weight_decay": 0.01,
    "schedule": "cosine",
    "warmup": 0.1,
    "clip_gradient": 1,
    "freeze_statistics": True,
    "fresh_rate": 25,
    "keep_initial": 0.5,
    "augment": {"roll": "any", "flip": True, "gamma": 1.5, "stretch": 1.3},
}

# What logging leaves in the current folder's store: the database with its journals, and the weights' copies.
IN_STORE = ("mlflow.db", "mlflow.db-journal", "mlflow.db-wal", "mlflow.db-shm", "artifacts", "kept", ".lock")


def labelled_tasks(config: Architecture, cache: Cache, splits: Sequence[str]) -> list[str]:
    """The tasks that have labels here, of those that such a network can have."""
    if config.is_baseline:
        raise HohonetError(f"{config.name} is a baseline, which has nothing to fine-tune")
    index = cache.index.iloc[cache.select(splits)]
    given = {"depth"} if config.input == "rgbd" else set()
    possible = [task for task in LABEL_OF_TASK if task not in given and _can_learn(config, task)]
    if tasks := [task for task in possible if index[f"has_{LABEL_OF_TASK[task]}"].any()]:
        return tasks
    wanted = " or ".join(LABEL_OF_TASK[task] for task in possible)
    raise HohonetError(
        f"no panorama in {' or '.join(splits)} of {cache.folder} has {wanted} labels; docs/own-data.md shows the files"
    )


def reusable(model: Network, config: Architecture) -> tuple[dict[str, Tensor], list[str]]:
    """The weights of `model` that suit `config`, and the parts that start afresh."""
    given, wanted = model.state_dict(), config.build().state_dict()
    other_classes = predicted_classes(config) != predicted_classes(model.config)
    fresh = {
        _part(key)
        for key, weight in wanted.items()
        if key not in given or given[key].shape != weight.shape or (other_classes and "semantic" in key.split("."))
    }
    return {key: given[key] for key in wanted if _part(key) not in fresh}, sorted(fresh)


def _can_learn(config: Architecture, task: str) -> bool:
    values: Values = config.model_dump() | {"tasks": [task]}
    try:
        type(config).parse(values, "model")
    except HohonetError:
        return False
    return True


def _part(key: str) -> str:
    """Such as `heads.semantic` or `backbone.conv1`: layers that were trained together start afresh together."""
    return ".".join(key.split(".")[:-1][:2]) or key


def train_one(
    name: str, settings: Values, changes: Values, data: Path, out: Path, init: Path | None, device: str
) -> None:
    """`changes` are the user's own. With `init`, the network is that checkpoint's and not that of `settings`."""
    if out.suffix != ".safetensors" or out.is_dir():
        raise HohonetError(f"--out must be a file whose name ends in .safetensors, not {out}")
    if init and init.resolve() == out.resolve():
        raise HohonetError(f"--out would overwrite {init}; choose another name")
    ranks.join(pick_device(device))
    ranks.on_first(outputs.require_room_for_checkpoint, out)
    ranks.on_first(outputs.require_writable, STORE)
    given = load_model(init) if init else None
    if given:
        model = given.config.model_dump(exclude={"tasks"})
        settings = {"task": given.config.tasks[0], "model": model, "recipe": settings.get("recipe", RECIPE)}
    experiment = _experiment(name, settings, changes)
    config, splits = parse_architecture(experiment.network, f"{name}.model"), experiment.train_on

    with own_data.opened(data, config.height) as cache:
        if given and "task" not in changes and "tasks" not in experiment.model:
            config = config.model_copy(update={"tasks": tuple(labelled_tasks(config, cache, splits))})
        if "semantic" in config.tasks:
            names = classes_of(cache)
            config = config.model_copy(update={"classes": len(names), "class_names": () if names == CLASSES else names})
        start = _start(given, init, config) if given and init else None
        code = fingerprints([__name__, objective_module(config), *config.modules_used()])
        training = Training(config, experiment.recipe, cache, splits, digest(code), start)
        if given:
            _introduce(training, cache, splits)
        is_synthetic = cache.description["synthetic"] and (not given or (given.seen or UNKNOWN).is_synthetic)
        earlier = ranks.on_first(_make_room, out, training, is_synthetic)
        run = training.run(name, out, device)
    if earlier:
        ranks.on_first(_drop_if_same, earlier, out)
    run_id = ranks.on_first(publish_or_keep, run, out)
    _say(f"Wrote {out}; " + (f"its MLflow run is {run_id}" if run_id else "its run will be logged once MLflow answers"))


def _make_room(out: Path, training: Training, is_synthetic: bool) -> Path | None:
    """Keep real data's traces from git, and a checkpoint at `out` under a second name, which is returned if new."""
    out.parent.mkdir(parents=True, exist_ok=True)
    earlier = outputs.place_for_earlier(out)
    if not is_synthetic:
        ignore_in_git(out.parent, [out.name, f".{training.key}.resume"])
        ignore_in_git(STORE, IN_STORE)
    if earlier is None:
        return None
    print(f"{out} already exists and will be replaced; it is kept as {earlier}")
    if earlier.exists():
        return None
    if not (load_model(out).seen or UNKNOWN).is_synthetic:
        ignore_in_git(out.parent, [earlier.name])
    share(out, earlier)
    return earlier


def _drop_if_same(earlier: Path, out: Path) -> None:
    if outputs.same_bytes(earlier, out):
        earlier.unlink()
        print(f"The new weights are the same, so {earlier} is not needed and was removed")


def _experiment(name: str, settings: Values, changes: Values) -> Experiment:
    return Experiment.parse({"data": "any", "table": "any", "row": name} | merge(settings, changes), name)


def _start(given: Network, path: Path, config: Architecture) -> Start:
    weights, fresh = reusable(given, config)
    if fresh:
        _say(f"Starting afresh: {', '.join(fresh)}")
    if dropped := [task for task in given.config.tasks if task not in config.tasks]:
        _say(f"The new model will not predict {' or '.join(dropped)}: a head that is not trained would go wrong")
    return Start(weights, sha256(path), given.seen)


def _introduce(training: Training, cache: Cache, splits: Sequence[str]) -> None:
    tasks, samples = training.config.tasks, len(training.objective.items(cache, splits))
    _say(f"Fine-tuning {' and '.join(tasks)} on {samples} samples")
    if len(tasks) > 1 and (lacking := len(cache.select(splits)) - samples):
        _say(f"{lacking} more lack one of these labels. To train one task on all that have it: -S task={tasks[-1]}")


def _say(text: str) -> None:
    ranks.on_first(print, text)
