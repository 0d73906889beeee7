"""The base of every group of settings: frozen, and strict about names."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from hohonet.errors import HohonetError


def unknown(kind: str, name: str, known: Any) -> str:
    """The message for a mistyped name."""
    names = sorted(map(str, known))
    close = get_close_matches(str(name).lower(), names, n=1)
    return f"unknown {kind} '{name}'; " + (f"did you mean '{close[0]}'?" if close else f"use one of {', '.join(names)}")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_mistyped_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(unknown("parameter", key, cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate `values`; an error says which parameter under `where` is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = (
                f"{'.'.join([where, *map(str, problem['loc'])])}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            )
            raise HohonetError("\n".join(problems)) from None
