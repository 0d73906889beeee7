"""Training one network outside DVC, on data of the user's choice."""

from collections.abc import Sequence
from pathlib import Path

from hohonet import ranks
from hohonet.data.cache import Cache
from hohonet.data.class_lists import classes_of
from hohonet.data.classes import CLASSES
from hohonet.devices import pick_device
from hohonet.errors import HohonetError
from hohonet.files import digest, sha256, share
from hohonet.git_ignore import ignore_in_git
from hohonet.models.loading import load_model
from hohonet.models.network import Architecture, Network, parse_architecture
from hohonet.models.seen import UNKNOWN
from hohonet.tasks.objective import objective_module
from hohonet_pipeline.fingerprints import fingerprints
from hohonet_pipeline.logbook.entries import STORE
from hohonet_pipeline.standalone import fine_tuning, outputs, own_data
from hohonet_pipeline.study.overrides import Values, merge
from hohonet_pipeline.study.schema import Experiment
from hohonet_pipeline.tracking import publish_or_keep
from hohonet_pipeline.training import Start, Training

# What logging leaves in the current folder's store: the database with its journals, and the weights' copies.
IN_STORE = ("mlflow.db", "mlflow.db-journal", "mlflow.db-wal", "mlflow.db-shm", "artifacts", "kept", ".lock")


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
        settings = {"task": given.config.tasks[0], "model": model, "recipe": settings.get("recipe", fine_tuning.RECIPE)}
    experiment = _experiment(name, settings, changes)
    config, splits = parse_architecture(experiment.network, f"{name}.model"), experiment.train_on

    with own_data.opened(data, config.height) as cache:
        if given and "task" not in changes and "tasks" not in experiment.model:
            config = config.model_copy(update={"tasks": tuple(fine_tuning.labelled_tasks(config, cache, splits))})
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
    weights, fresh = fine_tuning.reusable(given, config)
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
