"""A checkpoint as an MLflow model. It is described from the file's header, so torch is not loaded."""

import json
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mlflow import MlflowClient, pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types import Schema, TensorSpec
from mlflow.utils.file_utils import local_file_uri_to_path
from safetensors import safe_open

from hohonet.files import share
from hohonet_pipeline.tracking.runs import CHECKPOINT

NAME = "model"
LOADER = "hohonet_pipeline.logbook.serving"
LIBRARIES = ("mlflow", "numpy", "safetensors", "torch")


def log_model(client: MlflowClient, run_id: str, checkpoint: Path, sha256: str) -> str:
    """The model's id. The run has each checkpoint once, and an upload that was cut short is taken up again."""
    run = client.get_run(run_id)
    with safe_open(checkpoint, "numpy") as file:
        config = json.loads(file.metadata()["hohonet"])["model"]
    experiment, tags = run.info.experiment_id, {"sha256": sha256, "run": run_id}
    found = client.search_logged_models([experiment], f"tags.sha256 = '{sha256}' AND tags.run = '{run_id}'")
    params = {name: str(value) for name, value in config.items()}
    model = found[0] if found else client.create_logged_model(experiment, NAME, run_id, tags, params)
    if model.status == "READY":
        return str(model.model_id)

    with TemporaryDirectory() as temporary:
        description = Model(run_id=run_id, model_id=model.model_id, signature=signature(config))
        pyfunc.add_to_model(description, LOADER, data=CHECKPOINT)
        description.model_size_bytes = checkpoint.stat().st_size
        description.save(str(Path(temporary, "MLmodel")))
        pins = (f"{name}=={version(name).partition('+')[0]}\n" for name in LIBRARIES)
        Path(temporary, "requirements.txt").write_text("".join(pins))
        if model.artifact_location.startswith(("file:", "/")):
            # MLflow would copy it: gigabytes, over a study.
            share(checkpoint, Path(local_file_uri_to_path(model.artifact_location), CHECKPOINT))
        else:
            share(checkpoint, Path(temporary, CHECKPOINT))
        client.log_model_artifacts(model.model_id, temporary)
    if model.model_id not in [output.model_id for output in run.outputs.model_outputs]:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    client.finalize_logged_model(model.model_id, "READY")
    return str(model.model_id)


def signature(config: dict[str, Any]) -> ModelSignature:
    """As `serving` takes and gives them. Pictures may have any size; the first axis is the batch."""
    size, pictures = (-1, config["height"], 2 * config["height"]), (-1, -1, -1, 3)
    room = [_tensor("floor", (-1, -1, 2)), _tensor("height", (-1,))]
    by_task = {
        "depth": [_tensor("depth", size)],
        "semantic": [_tensor("semantic", size, np.uint8)],
        "layout": room,
        "two_view": [*room, _tensor("pose", (-1, 3))],
    }
    if "two_view" in config["tasks"]:
        inputs = [_tensor("first", pictures, np.uint8), _tensor("second", pictures, np.uint8), _tensor("pose", (-1, 3))]
    elif config["input"] == "rgbd":
        inputs = [_tensor("image", pictures, np.uint8), _tensor("depth", (-1, -1, -1))]
    else:
        inputs = [_tensor(None, pictures, np.uint8)]
    return ModelSignature(Schema(inputs), Schema([tensor for task in config["tasks"] for tensor in by_task[task]]))


def _tensor(name: str | None, shape: tuple[int, ...], dtype: type = np.float32) -> TensorSpec:
    return TensorSpec(np.dtype(dtype), shape, name)
