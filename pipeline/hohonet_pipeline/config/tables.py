"""What params.yaml says of a table."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from hohonet.settings import Settings

# Keys become file names and words of a command.
Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class View(Settings):
    """One grid of a table. Its columns are strata and metrics, or else protocols."""

    title: str = ""
    metrics: tuple[str, ...] = Field(min_length=1)
    protocols: tuple[str, ...] = Field(min_length=1)
    strata: tuple[str, ...] = Field(("overall",), min_length=1)
    across: Literal["metrics", "protocols"] = "metrics"


class Table(Settings):
    title: str
    task: str
    report: Key
    views: tuple[View, ...] = Field(min_length=1)
    note: str = ""
    ranked_by: str | None = None  # the metric of its paired tests; by default the first
    differs: str = ""  # how our data or protocol differs from the paper's
    plots: tuple[Literal["components", "tilt"], ...] = ()
    advantage: tuple[Key, Key] | None = None
    galleries: tuple[Key, ...] | None = None  # by default, the first row on each dataset

    @property
    def protocols(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(protocol for view in self.views for protocol in view.protocols))
