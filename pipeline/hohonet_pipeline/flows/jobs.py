"""A stale stage as a piece of work, what it needs of a machine, and waiting until there is room for it."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from hohonet.errors import HohonetError
from hohonet.training.environment import Environment

PLANNED = "hohonet stage "
GB = 2**30
# Rough, and on the high side: ResNet-50's activations in float32.
TRAINING_BYTES_PER_PIXEL = 3000
TYPICAL_STEPS_PER_EPOCH = 1000


@dataclass(frozen=True)
class Job:
    """What to run for one stage. Its paths are relative to the workspace."""

    name: str
    commands: list[str]
    folder: Path
    inputs: list[Path]
    outputs: list[Path]
    kind: str  # its module under stages/; "not_run" if it has nothing to run on, and "" for any other work
    pixels_per_step: int = 0
    steps: int = 0
    is_parallel: bool = False  # it runs no network, and can use many cores

    @property
    def runs_network(self) -> bool:
        return self.kind in ("train", "score", "rescore", "speed")

    @property
    def priority(self) -> tuple[int, int]:
        """Timings first, while nothing else runs. Then what is short, then trainings from the longest down."""
        return {"speed": 0, "train": 2}.get(self.kind, 1), -self.pixels_per_step * self.steps


@dataclass(frozen=True)
class Resources:
    """What a machine has or a job needs. Memory is in bytes."""

    cores: int
    memory: float
    gpus: int

    def covers(self, other: "Resources") -> bool:
        return self.cores >= other.cores and self.memory >= other.memory and self.gpus >= other.gpus

    def __sub__(self, other: "Resources") -> "Resources":
        return Resources(self.cores - other.cores, self.memory - other.memory, self.gpus - other.gpus)


Work = Callable[[Callable[[str], None]], None]  # one attempt at a job, given a listener for its lines of output


class Place(Protocol):
    """Where jobs run: this machine, or a cluster."""

    whole: Resources

    def share(self, job: Job) -> Resources:
        """How much of `whole` the job takes."""

    def start(self, job: Job) -> Work:
        """Wait until the job can begin, and give its work."""

    def kill(self) -> None:
        """End the processes of every job."""


def check_place(cores: int | None, memory: float | None, ray: str | None, remote: str | None) -> None:
    """Refuse options of `hohonet run` that do not go together."""
    if remote and not ray:
        raise HohonetError("--remote carries data between Ray's nodes, so it needs --ray")
    if ray and (cores or memory):
        raise HohonetError("with --ray, each node states its own cores and memory in `ray start`")


def make_job(name: str, commands: list[str], folder: Path, inputs: list[Path], outputs: list[Path]) -> Job:
    """Describe a stage. For one of ours, its plan file gives the kind and the size of the work."""
    content: dict[str, Any] = {}
    if commands[0].startswith(PLANNED) and (file := folder / commands[0].removeprefix(PLANNED)).is_file():
        content = json.loads(file.read_bytes())
    kind = "not_run" if "not_run" in content else content.get("stage", "").rpartition(".")[2]
    plan = content.get("plan", {})
    if kind in ("score", "rescore") and plan["predictions"]:
        kind = ""  # it runs no network, and reads a folder that only this machine has
    if kind != "train":
        is_parallel = kind == "prepare" or (kind == "source" and bool(plan.get("homes")))
        return Job(name, commands, folder, inputs, outputs, kind, is_parallel=is_parallel)
    recipe = plan["recipe"]
    steps = 0 if plan.get("baseline") else recipe["steps"] or recipe["epochs"] * TYPICAL_STEPS_PER_EPOCH
    pixels = recipe["batch"] * 2 * plan["model"]["height"] ** 2
    return Job(name, commands, folder, inputs, outputs, kind, pixels, steps * len(plan["members"]))


def needs(job: Job, machine: Resources, threads: int | None) -> Resources:
    """What to reserve for a job. It never depends on what else runs, since threads decide a network's last bits.

    >>> needs(Job("train@a", [], Path(), [], [], "train"), Resources(cores=16, memory=64 * GB, gpus=0), None).cores
    2
    """
    if job.kind == "speed":
        return machine
    per_training = Environment.read().HOHONET_TRAIN_PROCESSES if job.kind == "train" else 1
    gpus = per_training if job.runs_network and machine.gpus else 0
    if job.runs_network:
        cores = per_training * (threads or max(1, machine.cores // (machine.gpus + 1 if gpus else 8)))
    else:
        cores = max(1, machine.cores // 2) if job.is_parallel else 1
    memory = 1.5 * GB + (0.5 * GB * cores if gpus else TRAINING_BYTES_PER_PIXEL * job.pixels_per_step)
    return Resources(min(cores, machine.cores), min(memory, machine.memory), min(gpus, machine.gpus))


class Room:
    """Shares `whole` among the jobs that ask, by their priority. Any thread may call it.

    `upstream` gives the stages that each one needs. When a stage is done, those that it frees all ask at about the same
    time. Nothing is let in until each has been heard, or the quickest thread would win, and not the longest training.
    """

    def __init__(self, whole: Resources, upstream: Mapping[str, set[str]]) -> None:
        self._whole, self._order = whole, {name: number for number, name in enumerate(upstream)}
        self._unheard = dict(upstream)
        self._done: set[str] = set()
        self._waiting: list[tuple[Job, Resources, threading.Event]] = []
        self._taken: dict[str, Resources] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def enter(self, job: Job, share: Resources) -> None:
        """Wait until `share` is free, and take it. It also returns once the room is closed."""
        admitted = threading.Event()
        with self._lock:
            if self._is_closed:
                return
            del self._unheard[job.name]
            self._waiting.append((job, share, admitted))
            self._waiting.sort(key=lambda entry: (entry[0].priority, self._order[entry[0].name]))
            self._admit_one()
        admitted.wait()
        with self._lock:  # each lets the next in, so they start in order
            self._admit_one()

    def leave(self, name: str, is_done: bool) -> None:
        """Give back what a stage took, if anything. Every stage calls this, whether or not it entered."""
        with self._lock:
            self._unheard.pop(name, None)
            self._taken.pop(name, None)
            if is_done:
                self._done.add(name)
            self._admit_one()

    def close(self) -> None:
        """End all waiting."""
        with self._lock:
            self._is_closed = True
            for _, _, admitted in self._waiting:
                admitted.set()

    def _admit_one(self) -> None:
        if any(needed <= self._done for needed in self._unheard.values()):
            return
        free = self._whole
        for share in self._taken.values():
            free -= share
        for number, (job, share, admitted) in enumerate(self._waiting):
            if free.covers(share):
                del self._waiting[number]
                self._taken[job.name] = share
                admitted.set()
                return
            if job.kind == "speed":  # it needs the whole machine, and would starve if others went ahead
                return
