"""Laying one group of settings over another."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from hohonet.errors import HohonetError
from hohonet_pipeline.core.yaml_text import MAX_DEPTH, TOO_DEEP, parse_yaml

Values = dict[str, Any]

LONGEST_QUOTE = 100


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Values:
    """`changes` win. So what would overrule them from `base` goes: another network's settings, a budget of steps."""
    merged = dict(base)
    for key, value in changes.items():
        old = merged.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            if key == "model" and "name" in old and value.get("name", old["name"]) != old["name"]:
                # Another network has other settings, but is trained at the same size.
                old = {name: setting for name, setting in old.items() if name == "height"}
            if key == "recipe" and "epochs" in value:
                old = {name: setting for name, setting in old.items() if name != "steps"}
            value = merge(old, value)
        merged[key] = value
    return merged


def parse_assignments(texts: Sequence[str] | None) -> Values:
    """Texts such as `recipe.steps=100` as nested settings."""
    return reduce(merge, map(_parse_assignment, texts or ()), {})


def _parse_assignment(text: str) -> Values:
    path, equals, value = text.partition("=")
    if not equals:
        raise HohonetError(f"'{text}' must look like recipe.steps=100")
    keys, name = path.strip().split("."), text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}..."
    if len(keys) > MAX_DEPTH:
        raise HohonetError(f"{name}: {TOO_DEEP}")
    return reduce(lambda inner, key: {key: inner}, reversed(keys), parse_yaml(value, name))
