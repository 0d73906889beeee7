"""DVC's books: what is stale, and recording what was done.

DVC has no public interface for this, so all use of its own stages is here. Only one thread may call it.
"""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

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
from hohonet_pipeline.flows.recovery import keep_spare, require_free_disk
from hohonet_pipeline.resolve.remembering import plans_are_current

# Writing dvc.lock takes as long as a small stage. What a kill keeps out of it, the run cache has.
SECONDS_BETWEEN_WRITES = 120
RESOLVE = "hohonet resolve"
SHORT_NAMES = ("table", "prepare")


@contextmanager
def open_ledger(targets: Sequence[str], force: bool) -> Iterator["Ledger"]:
    try:
        with set_loggers_level(logging.ERROR), Repo() as repo, lock_repo(repo):
            ledger = Ledger(repo, targets, force)
            try:
                yield ledger
            finally:
                ledger.write()
    except DvcException as error:
        require_free_disk()
        raise HohonetError(f"DVC: {error}{f' ({error.__cause__})' if error.__cause__ else ''}") from None


class Ledger:
    def __init__(self, repo: Repo, targets: Sequence[str], force: bool) -> None:
        self._repo = repo
        named = {stage.addressing: stage for stage in repo.stage.collect("dvc.yaml")}
        chosen = [named[name] for target in targets for name in _meant_by(target, list(named))] or [*named.values()]
        graph = get_active_graph(repo.index.graph)
        self._stages = {stage.addressing: stage for stage in plan_repro(graph, chosen)}
        self.targets = [stage.addressing for stage in chosen]
        self._forced = set(self.targets) if force else set()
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
        """Those of the reports among the targets, or with none, of the tables."""
        reports, tables = ([name for name in self.targets if name.startswith(kind)] for kind in ("report@", "table@"))
        return [self.job(name).outputs[0] / "README.md" for name in reports or tables]

    def is_stale(self, name: str) -> bool:
        stage = self._stages[name]
        if not stage.cmd or stage.frozen:
            return False
        if stage.cmd == RESOLVE and name not in self._forced:  # DVC would run it every time, and Prefect start for it
            return not plans_are_current() or stage.changed_stage() or any(stage.changed_entries())
        return name in self._forced or stage.changed()

    def job(self, name: str) -> Job:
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
        stages, self._unwritten = self._unwritten, []
        for file in {stage.dvcfile.path: stage.dvcfile for stage in stages}.values():
            file.dump_stages([stage for stage in stages if stage.dvcfile.path == file.path], update_pipeline=False)
            keep_spare()
        self._written_at = time.monotonic()

    @contextmanager
    def lent(self, running: Iterable[str]) -> Iterator[None]:
        """Let go of DVC's lock, as `dvc repro` does while a stage runs. The ledger must not be used meanwhile.

        Every output stays locked for reading, so `dvc status` and `dvc push` work, and `dvc repro` is refused.
        """
        self.write()
        for name in set(running) - self._inputs_at_first.keys():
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


def _meant_by(target: str, names: Sequence[str]) -> list[str]:
    """A stage, a group such as `train`, or a table or dataset by its own name."""
    forms = (target, *(f"{group}@{target}" for group in SHORT_NAMES))
    if found := [name for name in names if name in forms or name.startswith(f"{target}@")]:
        return found
    raise HohonetError(unknown("stage", target, names))
