"""Sharing this machine's cores, memory and GPUs among jobs."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from hohonet.errors import HohonetError, TransientError
from hohonet.parallel import cores, memory_limit
from hohonet_pipeline.core.orphans import SECONDS_BETWEEN_KILLS
from hohonet_pipeline.flows.jobs import GB, Job, Resources, needs
from hohonet_pipeline.flows.schedule import Steps
from hohonet_pipeline.flows.stage_task import stage_task
from hohonet_pipeline.flows.worker import execute, kill_workers


def free_memory(root: Path | None = None) -> int:
    """The machine's, or less in a container or a batch job."""
    available: int = psutil.virtual_memory().available
    return min(available, memory_limit(root) or available)


class Machine:
    def __init__(self, threads: int | None, most_cores: int | None = None, gigabytes: float | None = None) -> None:
        self.threads, self.idle_gpus = threads, _visible_gpus()
        memory = gigabytes * GB if gigabytes else free_memory()
        self.whole = Resources(most_cores or cores(), memory, len(self.idle_gpus))
        self.taken: dict[str, Resources] = {}
        self.at_work: set[str] = set()
        self.is_stopping = False

    def task_runner(self) -> Any:
        return ThreadPoolTaskRunner(max_workers=self.whole.cores)

    def has_room(self, job: Job) -> bool:
        free = self.whole
        for resources in self.taken.values():
            free -= resources
        return free.covers(needs(job, self.whole, self.threads))

    def steps(self, job: Job, after: Sequence[PrefectFuture]) -> Steps:
        resources = self.taken[job.name] = needs(job, self.whole, self.threads)
        gpus = [self.idle_gpus.pop(0) for _ in range(resources.gpus)]
        environment = job_environment(job, resources, self.threads) | {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}

        def work(job: Job, on_line: Callable[[str], None]) -> None:
            self.at_work.add(job.name)
            try:
                self._require_not_stopping()
                execute(job, Path.cwd(), environment, on_line)
            except TransientError:
                self._require_not_stopping()  # a worker that the run itself killed is not tried again
                raise
            finally:
                self.at_work.remove(job.name)

        try:
            yield (task := stage_task.submit(job, work, wait_for=after))
            task.result()
        finally:
            del self.taken[job.name]
            self.idle_gpus += gpus

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Without this, an interrupted flow would wait for its trainings to finish."""
        try:
            yield
        finally:
            self.is_stopping = True
            while self.at_work:  # a thread may be just about to start its worker
                kill_workers()
                time.sleep(SECONDS_BETWEEN_KILLS)

    def _require_not_stopping(self) -> None:
        if self.is_stopping:
            raise HohonetError("the run was stopped")


def job_environment(job: Job, resources: Resources, threads: int | None) -> dict[str, str]:
    """A timing keeps the whole machine to itself, and still obeys a stated number of threads."""
    return {"HOHONET_CORES": str(threads if threads and job.kind == "speed" else resources.cores)}


def _visible_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):  # spares a machine without one the import
        return []
    import torch

    count = torch.cuda.device_count()
    return os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]
