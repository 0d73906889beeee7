"""Ctrl+C for the commands that run other processes: it ends them within seconds, quietly, and with status 130.

A terminal sends the signal to every process of the command at once. So the helpers are started deaf to it
(`hohonet.parallel.ctrl_c`), and the command ends them itself, after it has written down what finished.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NoReturn, TypeVar

import psutil

from hohonet_pipeline.core.orphans import SECONDS_BETWEEN_KILLS, kill_family

Result = TypeVar("Result")

INTERRUPTED = 130  # as shells report an end by SIGINT
SECONDS_TO_TIDY = 3.5
FAREWELL = b"\nStopped. Finished work is kept; run the same command to go on.\n"
SHOW_CURSOR = b"\x1b[?25h"  # a progress bar hides it


@contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    """Put this around the whole of a command. It governs the process's exit too, so it is never undone.

    The first Ctrl+C raises `KeyboardInterrupt`, and the command has `SECONDS_TO_TIDY` to unwind: a library may wait
    for minutes on a server, or swallow the exception. What is cut short then is mended as after any kill.
    """
    pressed = is_over = False

    def on_signal(_number: int, _frame: object) -> None:
        nonlocal pressed
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        pressed = True
        _fall_silent()
        if is_over:
            _end_after(0)
        threading.Thread(target=_end_after, args=(SECONDS_TO_TIDY,), daemon=True).start()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # a script's background job is meant to ignore it
        signal.signal(signal.SIGINT, on_signal)
    try:
        yield
    finally:
        is_over = True
        if pressed:  # whatever error the interruption has turned into by now
            _kill_helpers()
            sys.exit(INTERRUPTED)


def call_aside(work: Callable[[], Result]) -> Result:
    """Call `work` in a thread, and on Ctrl+C kill the processes that it starts until it gives up.

    This is for DVC, which in the main thread ignores Ctrl+C while a stage runs, and then reports a failed stage.
    """
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work)
        try:
            return future.result()
        finally:
            while not future.done():
                _kill_helpers()
                time.sleep(SECONDS_BETWEEN_KILLS)


def _fall_silent() -> None:
    """Libraries and threads that are cut short would print tracebacks, and none of those names a fault."""
    with suppress(OSError):  # `tee` got the signal too
        os.write(2, SHOW_CURSOR * os.isatty(2) + FAREWELL)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)


def _end_after(seconds: float) -> NoReturn:
    time.sleep(seconds)
    _kill_helpers()
    os._exit(INTERRUPTED)


def _kill_helpers() -> None:
    """One in a session of its own is there to tidy up after this process, and then ends by itself."""
    for child in psutil.Process().children():
        with suppress(ProcessLookupError):
            if os.getsid(child.pid) == os.getsid(0):
                kill_family(child.pid)
