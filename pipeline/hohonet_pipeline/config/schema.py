"""What params.yaml may hold. docs/parameters.md explains each key."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt, StringConstraints, model_validator

from hohonet.datasets import dataset_named
from hohonet.settings import Settings
from hohonet.training.recipe import Recipe
from hohonet_pipeline.config.tables import Key, Table


def _require_text(label: Any) -> Any:
    """YAML has already read `1.10` as 1.1 and `007` as 7, so what was typed is lost."""
    if isinstance(label, int | float | date):
        raise ValueError('this is not read as text; put it in quotes, as in row: "1.10"')
    return label


Label = Annotated[str, BeforeValidator(_require_text)]
Entries = dict[Key, dict[str, Any]]
Splits = Annotated[tuple[str, ...], Field(min_length=1)]


class Dataset(Settings):
    format: str
    report: Key
    origin: Literal["real", "synthetic", "none"] = "real"
    source: str | None = None  # its name in local/sources.yaml, if that is not its format's
    heights: tuple[PositiveInt, ...] = Field((512,), min_length=1)
    options: dict[str, Any] = Field(default_factory=dict)
    check: bool = True
    homes: dict[str, Any] | None = None
    panoramas: PositiveInt | None = None  # in the whole dataset, as published

    @model_validator(mode="before")
    @classmethod
    def _published_size(cls, entry: Any) -> Any:
        """By default `panoramas` is the dataset's own figure. Another source in the same format has none."""
        if isinstance(entry, dict) and (name := entry.get("source") or entry.get("format")):
            return {"panoramas": dataset_named(str(name)).panoramas} | entry
        return entry


class Scoring(Settings):
    """What makes a row of a table."""

    data: Key
    table: Key
    row: Label
    test_on: Splits = ("test",)
    protocols: tuple[str, ...] = ()  # by default, all that the table shows
    align: bool = False
    allow_overlap: bool = False  # score it even on what its model was trained on, and mark the row
    note: str = ""


class Experiment(Scoring):
    task: str
    model: dict[str, Any]
    recipe: Recipe = Recipe()
    train_on: Splits = ("train",)
    folds: tuple[Key, ...] = ()
    weights: str | dict[Key, str] | None = None
    predictions: str | None = None
    counts: dict[str, PositiveInt] = Field(default_factory=dict)  # as published
    guessed: str = ""  # what the sources leave open about its recipe

    @property
    def network(self) -> dict[str, Any]:
        return {"tasks": [self.task]} | self.model


class Reuse(Scoring):
    """A further row from an experiment that is trained once."""

    experiment: Key


class Report(Settings):
    title: str
    suffix: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]*$")]


class Profile(Settings):
    like: Key | None = None
    as_published: bool = False  # whether its results may stand beside the papers'
    timing_rounds: PositiveInt = 50
    only: tuple[Key, ...] | None = None
    datasets: Entries = Field(default_factory=dict)
    templates: Entries = Field(default_factory=dict)
    experiments: Entries = Field(default_factory=dict)
    reuses: Entries = Field(default_factory=dict)
    every: dict[str, Any] = Field(default_factory=dict)


class Parameters(Settings):
    profile: Key
    seeds: int = Field(1, ge=1, le=100)
    train: bool = True
    datasets: Entries
    templates: Entries
    experiments: Entries
    reuses: Entries
    tables: dict[Key, Table]
    timed: tuple[Key, ...]
    figures: tuple[Key, ...]
    reports: dict[Key, Report]
    profiles: dict[Key, Profile]
