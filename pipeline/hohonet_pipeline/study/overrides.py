"""Settings as YAML, and laying one group of them over another."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from hohonet.errors import HohonetError

Values = dict[str, Any]


def parse_yaml(text: str | bytes, name: object) -> Any:
    """As YAML 1.2, like DVC: `1e-4` is a number and `off` is a word."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if getattr(error, "problem_mark", None) else ""  # type: ignore[attr-defined]
        raise HohonetError(f"{name}{place}: {getattr(error, 'problem', None) or 'it is not UTF-8 text'}") from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Values:
    merged = dict(base)
    for key, value in changes.items():
        old = merged.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            if key == "model" and value.get("name", old.get("name")) != old.get("name"):
                # Another network has other settings, but is trained at the same size.
                old = {name: setting for name, setting in old.items() if name == "height"}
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
    return reduce(lambda inner, key: {key: inner}, reversed(path.strip().split(".")), parse_yaml(value, text))
