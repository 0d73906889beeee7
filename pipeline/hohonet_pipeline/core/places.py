"""Where a profile keeps things. dvc.yaml names the same paths."""

from dataclasses import dataclass
from pathlib import Path

RECORD, FORMAT_VERSION = "lineage.json", 1  # in each table's folder, for `hohonet lineage`
RUNS = "runs.json"  # beside it, the runs that the log stage is to log
TRAININGS = "trainings.json"  # among a row's scores, the runs that made its models and the cache that they read
KEPT = "kept."  # with a number, a tag of a training's run for each time that `hohonet keep` was used on it


@dataclass(frozen=True)
class Places:
    """The paths of one profile's files, from the workspace."""

    profile: str

    @property
    def root(self) -> Path:
        return Path("data", self.profile)

    def plan(self, stage: str, key: str) -> Path:
        return self.root / "plan" / stage / f"{key}.json"

    def raw(self, dataset: str) -> Path:
        return self.root / "raw" / dataset

    def memo(self, source: str) -> Path:
        return Path("data/raw/hashes", f"{source}.json")

    def manifest(self, dataset: str) -> Path:
        return self.root / "sources" / f"{dataset}.json"

    def cache(self, dataset: str) -> Path:
        return self.root / "cache" / dataset

    def store(self, experiment: str) -> Path:
        return self.root / "store" / experiment

    def trained(self, experiment: str) -> dict[str, Path]:
        return {
            "models": self.root / "models" / experiment,
            "curves": self.root / "curves" / f"{experiment}.csv",
            "runs": self.root / "runs" / f"{experiment}.json",
        }

    def scores(self, table: str, row: str) -> Path:
        return self.root / "scores" / table / row

    def speed(self, table: str) -> Path:
        return self.scores(table, "speed.json")

    def part(self, report: str, name: str) -> Path:
        return self.root / "parts" / report / name

    def log(self, report: str, table: str) -> Path:
        return self.root / "logged" / report / f"{table}.json"

    def metrics(self, table: str) -> Path:
        return self.root / "metrics" / f"{table}.json"

    def report(self, suffix: str) -> Path:
        return Path("reports", self.profile + suffix)
