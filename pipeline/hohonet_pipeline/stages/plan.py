"""What every stage's plan has."""

from hohonet.settings import Settings


class StagePlan(Settings):
    # The runner fills these in: digests of the code that runs the plan, and of the two together.
    code: str = ""
    identity: str = ""


class Member(Settings):
    """One training of an experiment: a fold and a seed."""

    fold: str = ""
    seed: int = 0

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.fold, f"seed{self.seed}"]))

    def splits(self, names: tuple[str, ...]) -> list[str]:
        return [f"{self.fold}/{name}" if self.fold else name for name in names]
