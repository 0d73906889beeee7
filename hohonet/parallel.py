"""Running independent jobs on every core."""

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
from typing import TypeVar

from threadpoolctl import threadpool_limits

from hohonet.errors import TransientError
from hohonet.progress import track
from hohonet.quotas import LIBRARY_THREADS, cpu_quota, usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")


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
