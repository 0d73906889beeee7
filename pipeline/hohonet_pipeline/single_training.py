"""Training an experiment's network on a cache of the user's choice."""

from pathlib import Path

from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.files import digest
from hohonet.models.network import parse_architecture
from hohonet.tasks.objective import objective_module
from hohonet_pipeline.fingerprints import fingerprints
from hohonet_pipeline.study.overrides import Values
from hohonet_pipeline.study.schema import Experiment
from hohonet_pipeline.tracking import Tracker
from hohonet_pipeline.training import Training


def train_one(name: str, settings: Values, data: Path, out: Path, device: str) -> str:
    """The id of its MLflow run."""
    if out.suffix != ".safetensors" or out.is_dir():
        raise HohonetError(f"--out must be a file whose name ends in .safetensors, not {out}")
    out.parent.mkdir(parents=True, exist_ok=True)
    experiment, cache = Experiment.parse({"data": "any", "table": "any", "row": name} | settings, name), Cache(data)
    config, recipe, splits = (
        parse_architecture(experiment.network, f"{name}.model"),
        experiment.recipe,
        list(experiment.train_on),
    )
    code = fingerprints([Training.__module__, objective_module(config), *config.modules_used()])
    return Tracker().publish(Training(config, recipe, cache, splits, digest(code)).run(name, out, device))
