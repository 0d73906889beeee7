"""What every stage's plan has."""

from pydantic import Field

from hohonet.settings import Settings

# DVC cannot plot a file with no rows.
EMPTY_CURVE = "step,loss\n0,\n"


class StagePlan(Settings):
    """All that a stage is run with. Each stage's module defines a subclass, `Plan`, which `resolve` fills in."""

    # The runner fills these in.
    stage: str = ""  # such as train/hc
    code: dict[str, str] = Field(default_factory=dict)  # each file's hash
    identity: str = ""  # a digest of the plan and its code
    forced_at: float | None = None  # when the user forced it to run again


class Member(Settings):
    """One training of an experiment: a fold and a seed."""

    fold: str = ""
    seed: int = 0

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.fold, f"seed{self.seed}"]))

    def splits(self, names: tuple[str, ...]) -> list[str]:
        return [f"{self.fold}/{name}" if self.fold else name for name in names]
