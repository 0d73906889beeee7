"""A stage's plan as it is stored: its settings with the hashes of its code, or the reason why it does not run."""

from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

from pydantic_core import to_jsonable_python

from hohonet.files import digest
from hohonet_pipeline.core.fingerprints import fingerprints
from hohonet_pipeline.stages.plan import Member, StagePlan
from hohonet_pipeline.stages.reads import with_noted

PlanFile = dict[str, Any]


def planned(plan: StagePlan, picked_by_name: Iterable[str] = ()) -> PlanFile:
    """A stage that runs. `picked_by_name` are the modules that it loads without importing them, such as a network's."""
    stage = type(plan).__module__
    settings = to_jsonable_python(_portable(plan.model_dump(exclude=set(StagePlan.model_fields))))
    code = fingerprints([stage, *picked_by_name], texts_in([settings.get("model"), settings.get("options")]))
    return {"stage": stage, "plan": settings, "code": code}


def not_run(reason: str, *outputs: Path) -> PlanFile:
    """A stage that has nothing to run on, and writes placeholders for these outputs."""
    return {"not_run": reason, "outputs": _portable(outputs)}


def completed(stage: str, key: str, file: PlanFile) -> PlanFile:
    """With the files that its plugins were seen to read; and for a training, with what dvc.yaml lists as its `params`.

    Those stand for the whole plan, so that DVC can say which setting changed, or that the code did.
    """
    file = file | ({"code": with_noted(f"{stage}/{key}", file["code"])} if "code" in file else {})
    if stage != "train":
        return file
    plan = file.get("plan", {})
    shown = {name: plan.get(name) for name in ("model", "recipe", "train_on")}
    shown["members"] = [Member(**member).name for member in plan.get("members", ())]
    shown["untrained"] = file.get("not_run") or plan.get("weights")
    return shown | {"code_digest": digest(file.get("code"))} | file


def texts_in(value: Any) -> list[str]:
    """Every text among nested settings."""
    if isinstance(value, dict | list | tuple):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def _portable(value: Any) -> Any:
    """With forward slashes, so that a plan has the same hash on every system."""
    if isinstance(value, dict):
        return {_portable(key): _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(item) for item in value]
    return value.as_posix() if isinstance(value, PurePath) else value
