"""A stage's plan as it is stored: its settings with the hashes of its code, or the reason why it does not run."""

from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

from pydantic_core import to_jsonable_python

from hohonet_pipeline.core.fingerprints import fingerprints
from hohonet_pipeline.stages.plan import StagePlan

Envelope = dict[str, Any]


def planned(plan: StagePlan, picked_by_name: Iterable[str] = ()) -> Envelope:
    stage = type(plan).__module__
    settings = to_jsonable_python(_portable(plan.model_dump(exclude=set(StagePlan.model_fields))))
    code = fingerprints([stage, *picked_by_name], texts_in([settings.get("model"), settings.get("options")]))
    return {"stage": stage, "plan": settings, "code": code}


def not_run(reason: str, *outputs: Path) -> Envelope:
    return {"not_run": reason, "outputs": _portable(outputs)}


def texts_in(value: Any) -> list[str]:
    """Every text among nested settings."""
    if isinstance(value, dict | list | tuple):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def _portable(value: Any) -> Any:
    """With forward slashes, so that a plan has the same hash on every system."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(item) for item in value]
    return value.as_posix() if isinstance(value, PurePath) else value
