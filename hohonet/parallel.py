"""Work on several cores, and how many cores and how much memory this process may use.

Linux keeps the limits in control groups, of version 1 or 2. A group is also bound by every group around it.
"""

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from hohonet.errors import TransientError
from hohonet.progress import track

ROOT = Path("/")
# torch and NumPy read these as they load, and prefer them to OMP_NUM_THREADS.
LIBRARY_THREADS = ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Job = TypeVar("Job")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Those that this process may be put on, whatever its quota."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_quota(root: Path | None = None) -> int | None:
    """The cores' worth of time that this process's group may take, rounded up. None if there is no limit."""
    shares = []
    for group in _groups("cpu", root or ROOT):
        # The time that it may take in each period, and the period. No limit is written `max` or -1.
        numbers = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(numbers) == 2:
            shares.append(math.ceil(numbers[0] / numbers[1]))
    return min(shares, default=None)


def heed_cpu_quota() -> None:
    """Call it before torch loads, which would start a thread for each of the host's cores. A stated number stands."""
    if "OMP_NUM_THREADS" not in os.environ and (quota := cpu_quota()) and quota < usable_cores():
        for name in LIBRARY_THREADS:
            os.environ.setdefault(name, str(quota))


def memory_limit(root: Path | None = None) -> int | None:
    """In bytes. None if there is no limit."""
    groups = _groups("memory", root or ROOT)
    return min((n for group in groups for n in _numbers(group, "memory.max", "memory.limit_in_bytes")), default=None)


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's group and of those around it. A container has its own group at the top."""
    listing, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none, and has one tree for all
            group = Path(name.lstrip("/"))
            yield from (mount / (controllers and controller) / folder for folder in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    texts = ((group / name).read_text() for name in files if (group / name).exists())
    return [int(word) for text in texts for word in text.split() if word.isdecimal()]


def cores() -> int:
    """Those that this process may use, and has the quota for. A flow gives each stage a share in `HOHONET_CORES`."""
    if share := os.environ.get("HOHONET_CORES"):
        return int(share)
    return min(usable_cores(), cpu_quota() or usable_cores())


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], title: str, workers: int | None) -> Iterator[Result]:
    """Yield `work(job)` in order. One worker runs in this process; `None` means one per core."""
    workers = min(workers or cores(), len(jobs))
    if workers <= 1:
        yield from track(map(work, jobs), title, len(jobs))
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_start_worker)
    others = set(multiprocessing.active_children())
    try:
        with ctrl_c(heard=False):  # a worker that is starting or idle would answer Ctrl+C with a traceback
            results = pool.map(partial(_hearing, work), jobs)
        yield from track(results, title, len(jobs))
    except BrokenExecutor:
        raise TransientError(f"{title}: a worker died, perhaps for want of memory; try fewer than {workers}") from None
    finally:
        try:
            pool.shutdown(cancel_futures=True)
        except KeyboardInterrupt:  # a second Ctrl+C. Python's exit would wait for these workers for ever
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def limit_threads(threads: int) -> None:
    """For the rest of this process: in the libraries that are loaded, and in those that it loads later."""
    import cv2

    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", *LIBRARY_THREADS), str(threads))
    threadpool_limits(threads)
    cv2.setNumThreads(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def end_with_parent(pipe: int | None = None, end: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `end` from a thread as soon as the parent process is gone, even if it was killed.

    `pipe` is a descriptor that the parent holds open and never writes to. A child of `multiprocessing` needs none.
    """
    if pipe is None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        pipe = parent.sentinel

    def watch() -> None:
        wait([pipe])
        end()

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def ctrl_c(heard: bool) -> Iterator[None]:
    """Let Ctrl+C reach this thread, or hold it back. Processes that the thread starts meanwhile stay that way."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK if heard else signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _hearing(work: Callable[[Job], Result], job: Job) -> Result:
    with ctrl_c(heard=True):
        return work(job)


def _start_worker() -> None:
    limit_threads(1)
    end_with_parent()
