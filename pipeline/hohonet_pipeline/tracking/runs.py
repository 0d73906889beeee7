"""A run as a plain value, which can wait in a file until MLflow takes it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.core.process import real_workspace

STORE = real_workspace() / "tracking"
CHECKPOINT = "model.safetensors"  # a run's weights, among its files
PARENT = "mlflow.parentRunId"  # the tag by which MLflow nests one run under another


@dataclass
class Run:
    """`key` is a digest of all that made the run: publishing the same key again updates the same run."""

    key: str
    name: str
    params: dict[str, Any] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    ended: float | None = None
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)  # by use: "training" or "evaluation"

    def reads(self, use: str, cache: Mapping[str, Any]) -> None:
        """Name a dataset as an input, by its cache's description."""
        about = {name: cache.get(name) for name in ("dataset", "synthetic", "subset", "source_sha256")}
        name = f"Synthetic {cache['title']}" if cache.get("synthetic") else cache["title"]
        self.inputs[use] = {"name": name, "digest": cache["content"], "about": about}


@dataclass
class Entry:
    """A run with all that goes with it."""

    run: Run
    artifacts: dict[str, Path] = field(default_factory=dict)  # by their path in the run
    checkpoint: Path | None = None
    sha256: str | None = None  # of the checkpoint that the run made; a file with another is not logged
    links: dict[str, str] = field(default_factory=dict)  # tags that are to hold another run's id, with that run's key

    def to_json(self) -> dict[str, Any]:
        """It names its files, and does not hold them."""
        files = {name: path.as_posix() for name, path in self.artifacts.items()}
        checkpoint = self.checkpoint and self.checkpoint.as_posix()
        return vars(self) | {"run": vars(self.run), "artifacts": files, "checkpoint": checkpoint}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Entry":
        """Files that are not here, as before a `dvc pull`, are left out."""
        files = {name: Path(path) for name, path in values["artifacts"].items() if Path(path).is_file()}
        checkpoint = Path(path) if (path := values["checkpoint"]) and Path(path).is_file() else None
        return cls(Run(**values["run"]), files, checkpoint, values["sha256"], values["links"])


def make_store() -> None:
    """It holds weights and pictures of the data, and `hohonet train` makes it in any folder."""
    ignore_in_git(STORE, [".lock", "artifacts", "kept", "mlflow.db", "mlflow.db-journal"])


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
