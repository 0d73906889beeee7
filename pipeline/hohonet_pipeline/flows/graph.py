"""The graph of dvc.yaml as DVC keeps it: what is stale, and recording what was done.

DVC has no public interface for this, so all use of its own stages is here.
"""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.logger import set_loggers_level
from dvc.repo import Repo, lock_repo
from dvc.repo.reproduce import get_active_graph, plan_repro
from dvc.rwlock import rwlock
from dvc.stage import Stage
from dvc.stage.cache import RunCacheNotFoundError
from dvc.utils.serialize import load_yaml

from hohonet.errors import HohonetError
from hohonet.settings import unknown
from hohonet_pipeline.flows.jobs import PLANNED, Job, make_job
from hohonet_pipeline.flows.session import keep_spare, require_free_disk
from hohonet_pipeline.resolve.remembering import plans_are_current

# Writing dvc.lock takes as long as a small stage. What a kill keeps out of it, the run cache has.
SECONDS_BETWEEN_WRITES = 120
# Lending the lock means writing dvc.lock first, which is not worth it between short stages.
SECONDS_BEFORE_LENDING = 20
RESOLVE = "hohonet resolve"
SHORT_NAMES = ("table", "prepare")
# Whoever asks for a table or a report also wants it in MLflow.
FOLLOWERS = {"table": "log", "report": "publish"}

Result = TypeVar("Result")


@contextmanager
def open_graph(targets: Sequence[str], force: bool) -> Iterator["Graph"]:
    """Take DVC's lock, and give the stages that `targets` need. dvc.lock is written at the end."""
    try:
        with set_loggers_level(logging.ERROR), Repo() as repo, lock_repo(repo):
            graph = Graph(repo, targets, force)
            try:
                yield graph
            finally:
                graph.write()
    except DvcException as error:
        require_free_disk()
        raise HohonetError(f"DVC: {error}{f' ({error.__cause__})' if error.__cause__ else ''}") from None


class Graph:
    """The stages that the targets need. Only the thread that opened it may use it; others ask a `GraphThread`."""

    def __init__(self, repo: Repo, targets: Sequence[str], force: bool) -> None:
        self._repo = repo
        named = {stage.addressing: stage for stage in repo.stage.collect("dvc.yaml")}
        asked = [name for target in targets for name in _meant_by(target, list(named))] or list(named)
        self.targets = list(dict.fromkeys([*asked, *(name for name in _followers(asked) if name in named)]))
        graph = get_active_graph(repo.index.graph)
        self._stages = {stage.addressing: stage for stage in plan_repro(graph, [named[name] for name in self.targets])}
        self.running: set[str] = set()
        self._forced = set(asked) if force else set()
        self._opened_at = time.time()
        self._unwritten: list[Stage] = []
        self._inputs_at_first: dict[str, dict[str, object]] = {}
        self._written_at = time.monotonic()
        # In the order in which `dvc repro` would go.
        self.upstream = {name: {s.addressing for s in graph.successors(stage)} for name, stage in self._stages.items()}

    @property
    def profile(self) -> str:
        return str(load_yaml("params.yaml").get("profile"))

    def pages(self) -> list[Path]:
        """The pages of the reports among the targets, or with none, of the tables."""
        reports, tables = ([name for name in self.targets if name.startswith(kind)] for kind in ("report@", "table@"))
        return [self.job(name).outputs[0] / "README.md" for name in reports or tables]

    def is_stale(self, name: str) -> bool:
        """Whether it must be run or restored, given the present outputs of the stages that it needs."""
        stage = self._stages[name]
        if not stage.cmd or stage.frozen:
            return False
        if stage.cmd == RESOLVE and name not in self._forced:  # DVC would run it every time, and Prefect start for it
            return not plans_are_current() or stage.changed_stage() or any(stage.changed_entries())
        return name in self._forced or stage.changed()

    def job(self, name: str) -> Job:
        """Describe a stage's work. Its plan must have been written."""
        stage = self._stages[name]
        inputs, outputs = ([Path(os.path.relpath(file.fs_path)) for file in part] for part in (stage.deps, stage.outs))
        kept = [path for path, out in zip(outputs, stage.outs, strict=True) if out.persist]
        commands = stage.cmd if isinstance(stage.cmd, list) else stage.cmd.splitlines()
        made = [path for path in outputs if path not in kept]
        job = make_job(name, commands, Path(os.path.relpath(stage.wdir)), inputs, made)
        if job.kind == "train" and name in self._forced:
            return replace(job, commands=[f"{commands[0]} --forced-at {self._opened_at:.3f}"])
        return job

    def restore(self, name: str) -> bool:
        """Clear its outputs, and bring them back from the run cache if it has run on these inputs before."""
        stage = self._stages[name]
        self.running.add(name)
        stage.remove_outs()
        if name in self._forced:
            return False
        try:
            self._repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            return False
        self.record(name)
        return True

    def record(self, name: str) -> None:
        """Put a finished stage's outputs in DVC's cache and run cache."""
        self.running.discard(name)
        stage = self._stages[name]
        # `dvc pull` and `dvc checkout` heed no lock on a path, and DVC would file the result under the new inputs.
        if (at_first := self._inputs_at_first.pop(name, None)) and at_first != self._inputs(name):
            raise HohonetError("its inputs were changed while it ran; run it again")
        stage.save(run_cache=all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs))
        stage.commit()
        self._unwritten.append(stage)
        if time.monotonic() - self._written_at > SECONDS_BETWEEN_WRITES:
            self.write()

    def write(self) -> None:
        """Add the recorded stages to dvc.lock."""
        stages, self._unwritten = self._unwritten, []
        for file in {stage.dvcfile.path: stage.dvcfile for stage in stages}.values():
            file.dump_stages([stage for stage in stages if stage.dvcfile.path == file.path], update_pipeline=False)
            keep_spare()
        self._written_at = time.monotonic()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let go of DVC's lock, as `dvc repro` does while a stage runs. The graph must not be used meanwhile.

        Every output stays locked for reading, so `dvc status` and `dvc push` work, and `dvc repro` is refused.
        """
        self.write()
        for name in self.running - self._inputs_at_first.keys():
            self._inputs_at_first[name] = self._inputs(name)
            # Or `dvc checkout` would put its previous result where the new one is being written.
            self._stages[name].dvcfile._lockfile.remove_stage(self._stages[name])
            keep_spare()
        repo, outputs = self._repo, [out.fs_path for stage in self._stages.values() for out in stage.outs]
        hardlink = repo.config["core"].get("hardlink_lock", False)
        with rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), read=outputs, write=[], hardlink=hardlink):
            repo.lock.unlock()
            try:
                yield
            except BaseException:  # such as Ctrl+C, which should not wait for a push
                with suppress(LockError):
                    repo.lock.lock()
                raise
            self._take_back()

    def _take_back(self) -> None:
        """DVC gives up after three seconds, and a `dvc push` may take hours."""
        for attempt in count():
            with suppress(LockError):
                self._repo.lock.lock()
                return
            if not attempt:
                print("Waiting for another DVC command to end; running stages go on.", file=sys.stderr)

    def _inputs(self, name: str) -> dict[str, object]:
        """Their hashes, for a stage of ours. Another's may change its own inputs, which DVC allows."""
        stage = self._stages[name]
        return {str(dep): dep.exists and dep.get_hash() for dep in stage.deps if str(stage.cmd).startswith(PLANNED)}


class GraphThread:
    """Lets any thread have a function called in the thread that opened the graph, which keeps calling `answer_one`."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._closed = graph, Future[Any]()
        self._calls: SimpleQueue[tuple[Future, Callable[[str], Any], str]] = SimpleQueue()

    def submit(self, function: Callable[[str], Result], name: str) -> Future[Result]:
        """Ask for `function(name)`, without waiting for it."""
        self._calls.put((answer := Future[Result](), function, name))
        return answer

    def call(self, function: Callable[[str], Result], name: str) -> Result:
        """Ask for `function(name)`, and wait for it."""
        answer = self.submit(function, name)
        wait([answer, self._closed], return_when=FIRST_COMPLETED)
        self.require_open()
        return answer.result()

    def answer_one(self) -> None:
        """Wait for the next call and make it. During a long wait, DVC's lock is lent to other commands."""
        try:
            answer, function, name = self._calls.get(timeout=SECONDS_BEFORE_LENDING)
        except Empty:
            with self._graph.lent():
                answer, function, name = self._calls.get()
        try:
            answer.set_result(function(name))
        except Exception as error:
            answer.set_exception(error)

    def close(self) -> None:
        """Refuse the calls that are waiting, and all later ones."""
        self._closed.set_result(None)

    def require_open(self) -> None:
        if self._closed.done():
            raise HohonetError("the run was stopped")


def _followers(names: Sequence[str]) -> list[str]:
    parts = (name.partition("@") for name in names)
    return [f"{FOLLOWERS[group]}@{key}" for group, _, key in parts if group in FOLLOWERS]


def _meant_by(target: str, names: Sequence[str]) -> list[str]:
    """A stage, a group such as `train`, or a table or dataset by its own name."""
    forms = (target, *(f"{group}@{target}" for group in SHORT_NAMES))
    if found := [name for name in names if name in forms or name.startswith(f"{target}@")]:
        return found
    raise HohonetError(unknown("stage", target, names))
