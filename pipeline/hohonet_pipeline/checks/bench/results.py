"""What a benchmark found. The format is in docs/speed.md."""

from typing import Literal

from pydantic import BaseModel

Part = Literal["models", "training", "data"]
Clock = Literal["wall", "cpu"]

BASELINE = "baseline"


class Row(BaseModel):
    """One way of doing one piece of work. `seconds` is a median, per picture or sample, or per training step."""

    part: Part
    work: str
    way: str
    batch: int
    seconds: float
    yardsticks: float
    times_baseline: float | None = None
    times_authors: float | None = None
    target: float | None = None  # for `times_authors` on a CPU, and for `times_baseline` on a GPU


class Results(BaseModel):
    format_version: Literal[1] = 1
    command: str
    hardware: str
    on_gpu: bool
    versions: dict[str, str]
    clock: Clock
    yardstick_seconds: float
    rows: list[Row]
