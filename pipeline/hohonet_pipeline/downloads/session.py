"""One dataset's download: its jobs run side by side, show their progress and fail together."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.filesize import decimal
from rich.live import Live

from hohonet.errors import HohonetError
from hohonet.git_ignore import ignore_in_git
from hohonet.progress import SECONDS_BETWEEN_LINES
from hohonet_pipeline.downloads.client import Client, Unavailable, Unreachable

LOCK = ".lock"
CONNECTIONS = 8
# With no network every file fails, and each takes minutes to.
MAX_FAILURES = 20

Job = Callable[[], object]


def run(client: Client, title: str, jobs: Iterable[Job], total: int) -> None:
    """Run `jobs`, drawing each only when a connection is free. A file that cannot be had does not stop the others."""
    if not total:
        return
    queue, done = iter(jobs), 0
    failures: list[Unavailable] = []
    running: set[Future] = set()
    with _meter(client, title, lambda: f"{done}/{total}"), ThreadPoolExecutor(CONNECTIONS) as pool:
        try:
            while len(failures) < MAX_FAILURES:
                while len(running) < CONNECTIONS and (job := next(queue, None)):
                    running.add(pool.submit(job))
                if not running:
                    break
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for future in finished:
                    try:
                        future.result()
                        done += 1
                    except Unavailable as failure:
                        failures.append(failure)
        finally:
            if running:
                client.stopping.set()
    if failures:
        listed = "".join(f"\n  {failure}" for failure in sorted(failures, key=str)[:3])
        kind = Unreachable if any(isinstance(failure, Unreachable) for failure in failures) else Unavailable
        raise kind(f"{title}: {len(failures)} of {total} failed. The rest is kept for the next run.{listed}")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Have `folder` to ourselves, since profiles share it, and explain a disk that will not take the data."""
    try:
        ignore_in_git(folder, [LOCK])
        lock = FileLock(folder / LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            Console(stderr=True).print(f"Waiting for another download into {folder}", markup=False)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise HohonetError(
            f"cannot write to {folder}: {error.strerror or type(error).__name__}. What has arrived is kept: make room "
            "and run again, or choose another disk with `hohonet source DATASET --download --into FOLDER`"
        ) from None


@contextmanager
def _meter(client: Client, title: str, count: Callable[[], str]) -> Iterator[None]:
    """One job can take hours, so the line counts bytes too and keeps its own time."""
    console = Console(stderr=True, markup=False, highlight=False)
    started, before, ended = time.monotonic(), client.received, threading.Event()

    def tick() -> None:
        while not ended.wait(0.5 if console.is_terminal else SECONDS_BETWEEN_LINES):
            received = client.received - before
            speed = decimal(int(received / (time.monotonic() - started)))
            show(f"Downloading {title}: {count()}, {decimal(received)} at {speed}/s")

    with Live(console=console, transient=True) if console.is_terminal else nullcontext() as live:
        show: Callable[[str], None] = live.update if live else console.print
        threading.Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
