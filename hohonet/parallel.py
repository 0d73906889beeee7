"""Work on several cores, within the cores and memory that this process may use.

Linux keeps those limits in control groups, of version 1 or 2. A group is also bound by every group around it.
Every command imports this module as it starts, so libraries are imported only where they are used.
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

from hohonet.errors import TransientError

ROOT = Path("/")
# torch and NumPy read these as they load, and prefer them to OMP_NUM_THREADS.
LIBRARY_THREADS = ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    """How many cores to work on: the share that a flow gives a stage in `HOHONET_CORES`, or else all within quota."""
    if share := os.environ.get("HOHONET_CORES"):
        return int(share)
    return min(usable_cores(), cpu_quota() or usable_cores())


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], title: str, workers: int | None) -> Iterator[Result]:
    """Yield `work(job)` for each job in order, from a pool of processes, with a progress bar named `title`.

    With one worker the jobs run in this process; `None` means one worker per core.
    """
    from hohonet.progress import track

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
    """Limit this process's threads, both in the libraries that are loaded and in those that it loads later."""
    import cv2
    from threadpoolctl import threadpool_limits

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
    """Let Ctrl+C reach this thread for this block, or hold it back. Processes started meanwhile stay that way."""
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


def usable_cores() -> int:
    """How many cores this process may run on, whatever its quota."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_quota(root: Path | None = None) -> int | None:
    """How many cores' worth of time this process's group may take, rounded up. None if there is no limit."""
    shares = []
    for group in _groups("cpu", root or ROOT):
        # The time that it may take in each period, and the period. No limit is written `max` or -1.
        numbers = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(numbers) == 2:
            shares.append(math.ceil(numbers[0] / numbers[1]))
    return min(shares, default=None)


def heed_cpu_quota() -> None:
    """Limit torch's and NumPy's threads to the CPU quota, unless the user has set a number.

    Call it before torch loads, which would start a thread for each of the host's cores.
    """
    if "OMP_NUM_THREADS" not in os.environ and (quota := cpu_quota()) and quota < usable_cores():
        for name in LIBRARY_THREADS:
            os.environ.setdefault(name, str(quota))


def memory_limit(root: Path | None = None) -> int | None:
    """The bytes of memory that this process's group may take. None if there is no limit."""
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
