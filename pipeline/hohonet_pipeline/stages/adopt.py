"""Take given weights, such as the authors' checkpoint, in place of a training."""

from pathlib import Path

from hohonet.errors import HohonetError
from hohonet.files import sha256, write_json, write_text
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.loading import load_model
from hohonet_pipeline.stages.plan import EMPTY_CURVE, StagePlan


class Plan(StagePlan):
    weights: dict[str, tuple[Path, str]]  # each member's file, and its SHA-256
    models: Path
    curves: Path
    runs: Path


def run(plan: Plan) -> None:
    for member, (path, expected) in plan.weights.items():
        model = load_model(path)
        if sha256(path) != expected:
            raise HohonetError(f"{path} has changed since this stage was planned. Run `dvc repro --force resolve`")
        save_checkpoint(model, plan.models / f"{member}.safetensors")
    write_text(plan.curves, EMPTY_CURVE)
    write_json(plan.runs, {})
