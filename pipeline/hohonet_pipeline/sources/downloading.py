"""What all downloaders share: tokens and addresses, several files at a time, and a record of what has arrived."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from pathlib import Path

import httpx
from filelock import FileLock, Timeout
from rich.console import Console
from rich.filesize import decimal
from rich.live import Live

from hohonet.datasets import Host
from hohonet.errors import HohonetError
from hohonet.files import check_version, write_json
from hohonet.git_ignore import ignore_in_git
from hohonet.progress import SECONDS_BETWEEN_LINES
from hohonet_pipeline.core.process import saved_variables
from hohonet_pipeline.sources.client import Client, Unavailable, Unreachable

FORMAT_VERSION = 1
SIZES_FILE = ".receipt.json"

LOCK = ".lock"
CONNECTIONS = 8
# With no network every file fails, and each takes minutes to.
MAX_FAILURES = 20

Job = Callable[[], object]


class Environment:
    """Tokens and addresses, from the environment or else from the workspace's .env."""

    def __init__(self, workspace: Path) -> None:
        given = [*saved_variables(workspace).items(), *os.environ.items()]
        self._values = {name.upper(): value.strip() for name, value in given if value.strip()}

    def __contains__(self, variable: str) -> bool:
        return variable in self._values

    def token(self, variable: str, meaning: str) -> str:
        token = self._require(variable, meaning).removeprefix("Bearer ")
        if not re.fullmatch(r"[!-~]+", token):
            raise HohonetError(f"{variable} holds a space or a character that no token has; copy it again")
        return token

    def address(self, host: Host, meaning: str = "") -> str:
        """The host's base address, with no slash at its end."""
        if host.default and host.variable not in self:
            return host.default
        address = self._require(host.variable, meaning).rstrip("/")
        try:
            usable = httpx.URL(address).host and address.lower().startswith(("http://", "https://"))
        except httpx.InvalidURL:
            usable = False
        if not usable:
            raise HohonetError(f"{host.variable} must be an address that starts with http:// or https://")
        return address

    def _require(self, variable: str, meaning: str) -> str:
        if variable not in self:
            raise HohonetError(f"Set {variable}, in .env or the environment, to {meaning}")
        return self._values[variable]


def mark_complete(folder: Path) -> None:
    """Note the size of each file of a finished folder, for `is_complete`."""
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    write_json(folder / SIZES_FILE, {"format_version": FORMAT_VERSION, "sizes": sizes})


def is_complete(folder: Path) -> bool:
    """Whether the folder was finished, and still has each of its files at the size that was noted."""
    try:
        noted = json.loads((folder / SIZES_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    check_version(noted, FORMAT_VERSION, folder / SIZES_FILE)
    files = {folder / name: size for name, size in noted["sizes"].items()}
    return all(file.is_file() and file.stat().st_size == size for file, size in files.items())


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
