"""Sharing this machine's cores, memory and GPUs among jobs."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from hohonet.parallel import cores, memory_limit
from hohonet_pipeline.flows.jobs import GB, Job, Resources, Work, needs
from hohonet_pipeline.flows.worker import execute, kill_workers


def free_memory(root: Path | None = None) -> int:
    """The bytes that are free on this machine, or fewer in a container or a batch job."""
    available: int = psutil.virtual_memory().available
    return min(available, memory_limit(root) or available)


class Machine:
    """This machine as a `Place`, up to `most_cores` and `gigabytes`."""

    def __init__(self, threads: int | None, most_cores: int | None = None, gigabytes: float | None = None) -> None:
        self.threads, self.free_gpus = threads, _visible_gpus()
        memory = gigabytes * GB if gigabytes else free_memory()
        self.whole = Resources(most_cores or cores(), memory, len(self.free_gpus))

    def share(self, job: Job) -> Resources:
        return needs(job, self.whole, self.threads)

    def start(self, job: Job) -> Work:
        return partial(self._work, job)

    def kill(self) -> None:
        kill_workers()

    def _work(self, job: Job, on_line: Callable[[str], None]) -> None:
        share = self.share(job)
        gpus = [self.free_gpus.pop(0) for _ in range(share.gpus)]
        environment = job_environment(job, share, self.threads) | {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}
        try:
            execute(job, Path.cwd(), environment, on_line)
        finally:
            self.free_gpus.extend(gpus)


def job_environment(job: Job, resources: Resources, threads: int | None) -> dict[str, str]:
    """The variable that tells a job its cores. A timing reserves the whole machine, and still obeys `threads`."""
    return {"HOHONET_CORES": str(threads if threads and job.kind == "speed" else resources.cores)}


def _visible_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):  # spares a machine without one the import
        return []
    import torch

    count = torch.cuda.device_count()
    return os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]
