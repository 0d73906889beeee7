"""The base of every group of settings: frozen, and strict about names and about what is a number."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from numbers import Number
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from hohonet.errors import HohonetError

Place = tuple[str | int, ...]  # the keys that lead to a value


def unknown(kind: str, name: str, known: Any) -> str:
    """The message for a `name` that is not among the `known` ones, with the nearest of them.

    >>> unknown("task", "dept", ["depth", "layout"])
    "unknown task 'dept'; did you mean 'depth'?"
    """
    names = sorted(map(str, known))
    close = get_close_matches(str(name).lower(), names, n=1)
    return f"unknown {kind} '{name}'; " + (f"did you mean '{close[0]}'?" if close else f"use one of {', '.join(names)}")


class Settings(BaseModel):
    """A group of settings, as a frozen pydantic model that refuses unknown names, NaN, and true or false for a number.

    >>> class Schedule(Settings):
    ...     steps: int = 100
    >>> Schedule.parse({"step": 5}, "recipe")
    Traceback (most recent call last):
    hohonet.errors.HohonetError: recipe: unknown parameter 'step'; did you mean 'steps'?
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_mistyped_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(unknown("parameter", key, cls.model_fields))
        return values

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_booleans_as_numbers(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Pydantic would take `steps: true` for one step. Its strict mode would also refuse a list for a tuple."""
        settings = validate(values)
        if places := list(_booleans_made_numbers(values, settings)):
            kind = PydanticCustomError("boolean_as_number", "Input should be a number, not true or false")
            raise ValidationError.from_exception_data(
                cls.__name__, [{"type": kind, "loc": place, "input": given} for place, given in places]
            )
        return settings

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Make the settings from a mapping. An error names the wrong parameter, after the prefix `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = (
                f"{'.'.join([where, *map(str, problem['loc'])])}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            )
            raise HohonetError("\n".join(problems)) from None


def _booleans_made_numbers(given: Any, made: Any, place: Place = ()) -> Iterator[tuple[Place, bool]]:
    """Walk what was given beside what it became."""
    if isinstance(given, bool):
        if isinstance(made, Number) and not isinstance(made, bool):
            yield place, given
    elif isinstance(given, Mapping):
        fields = getattr(type(made), "model_fields", {})
        names = {field.alias: name for name, field in fields.items() if field.alias}
        for key, value in given.items():
            part = made.get(key) if isinstance(made, Mapping) else getattr(made, names.get(key, str(key)), None)
            yield from _booleans_made_numbers(value, part, (*place, str(key)))
    elif isinstance(given, list | tuple) and isinstance(made, Collection):
        # A set has no order, so each of its members stands for all.
        parts = [next(iter(made), None)] * len(given) if isinstance(made, set | frozenset) else made
        for number, (value, part) in enumerate(zip(given, parts, strict=False)):
            yield from _booleans_made_numbers(value, part, (*place, number))
