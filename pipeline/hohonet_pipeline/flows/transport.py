"""Carrying a stage's files between machines through a DVC remote, by their content."""

import multiprocessing
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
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
from hohonet_pipeline.flows.recovery import SCRATCH

HASH = "md5"

Result = TypeVar("Result")


def send(root: Path, remote: str, paths: Iterable[Path]) -> dict[Path, str]:
    """Each path's hash. What the remote has already is not sent again."""
    hashes = {}
    with _stores(root, remote) as (cache, store):
        for path in paths:
            staging, _, content = build(cache, str(root / path), localfs, HASH)
            _copy(staging, store, content.hash_info, path)
            hashes[path] = content.hash_info.value
    return hashes


def receive(root: Path, remote: str, hashes: Mapping[Path, str]) -> None:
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


class Carrier:
    """It is begun when first needed, and again if it is killed: a finished training may be waiting for it."""

    def __init__(self) -> None:
        self._pool = _new_pool()

    def carry(self, transfer: Callable[..., Result], *arguments: object) -> Generator[Future, None, Result]:
        """Yields each future that it must wait for."""
        pool = self._pool
        try:
            yield (future := _submit(pool, transfer, *arguments))
            return future.result()
        except BrokenExecutor:
            if self._pool is pool:
                self._pool = _new_pool()
        yield (future := _submit(self._pool, transfer, *arguments))
        return future.result()


def _submit(pool: ProcessPoolExecutor, transfer: Callable[..., Result], *arguments: object) -> Future[Result]:
    with ctrl_c(heard=False):  # the run ends this process itself
        return pool.submit(transfer, *arguments)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=end_with_parent)
