"""Carrying a stage's files between machines through a DVC remote, by their content."""

import multiprocessing
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from dvc.exceptions import DvcException
from dvc.fs import localfs
from dvc.repo import Repo
from dvc_data.hashfile import load
from dvc_data.hashfile.build import build
from dvc_data.hashfile.checkout import checkout
from dvc_data.hashfile.hash_info import HashInfo
from dvc_data.hashfile.transfer import transfer
from filelock import FileLock
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from hohonet.errors import HohonetError, TransientError
from hohonet.parallel import ctrl_c, end_with_parent
from hohonet_pipeline.flows.session import SCRATCH

HASH = "md5"

Result = TypeVar("Result")


def send(root: Path, remote: str, paths: Iterable[Path]) -> dict[Path, str]:
    """Upload `paths` to the remote, and give each one's hash. What the remote has already is not sent again."""
    hashes = {}
    with _stores(root, remote) as (cache, store):
        for path in paths:
            staging, _, content = build(cache, str(root / path), localfs, HASH)
            _copy(staging, store, content.hash_info, path)
            hashes[path] = content.hash_info.value
    return hashes


def receive(root: Path, remote: str, hashes: Mapping[Path, str]) -> None:
    """Download what `send` uploaded, to the same paths under `root`."""
    # Two jobs on one node may want the same cache.
    with _stores(root, remote) as (cache, store), FileLock(root / SCRATCH / "transport.lock"):
        for path, value in hashes.items():
            _copy(store, cache, HashInfo(HASH, value), path)
            content = load(cache, HashInfo(HASH, value))
            checkout(str(root / path), localfs, content, cache, force=True, state=cache.state)


@contextmanager
def _stores(root: Path, remote: str) -> Iterator[tuple[Any, Any]]:
    try:
        with Repo(str(root)) as repo:
            yield repo.cache.local, repo.cloud.get_remote_odb(remote)
    except DvcException as error:
        raise HohonetError(f"DVC, in {root}: {error}") from None


@retry(
    retry=retry_if_exception_type(TransientError), stop=stop_after_attempt(4), wait=wait_exponential(5), reraise=True
)
def _copy(source: Any, target: Any, content: HashInfo, path: Path) -> None:
    try:
        failed = transfer(source, target, {content}, shallow=False, cache_odb=source).failed
    except (ConnectionError, TimeoutError):
        failed = True
    if failed:
        raise TransientError(f"{path} could not be carried through the DVC remote")


class TransferProcess:
    """A process for transfers, one at a time. If it is killed it starts again: a finished training may be waiting."""

    def __init__(self) -> None:
        self._pool, self._lock = _new_pool(), threading.Lock()

    def call(self, transfer: Callable[..., Result], *arguments: object) -> Result:
        """Call `transfer(*arguments)` there, and wait for it."""
        with self._lock, ctrl_c(heard=False):  # the run ends that process itself
            try:
                return self._pool.submit(transfer, *arguments).result()
            except BrokenExecutor:
                self._pool = _new_pool()
                return self._pool.submit(transfer, *arguments).result()


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=end_with_parent)
