"""A process for transfers, so that one holds up no other stage and can be ended midway."""

import multiprocessing
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from hohonet.parallel import ctrl_c, end_with_parent

Result = TypeVar("Result")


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
