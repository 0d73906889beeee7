"""Ending a stage when whatever started it is gone. Left running, it would write into the next run's outputs."""

import threading
import time
from contextlib import suppress

import psutil

SECONDS_BETWEEN_LOOKS = 0.2
SECONDS_BETWEEN_KILLS = 0.05  # while a thread may still be starting processes


def end_with_starter() -> None:
    """DVC starts a stage through a shell, so every process between this one and DVC is watched."""
    watched = []
    for ancestor in psutil.Process().parents():
        watched.append(ancestor)
        if not ancestor.name().endswith("sh"):
            break

    def watch() -> None:
        while all(map(is_alive, watched)):
            time.sleep(SECONDS_BETWEEN_LOOKS)
        kill_family()

    threading.Thread(target=watch, daemon=True).start()


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_family(pid: int | None = None) -> None:
    """A process, by default this one, and all that it started."""
    with suppress(psutil.NoSuchProcess):
        head = psutil.Process(pid)
        for process in (*head.children(recursive=True), head):
            with suppress(psutil.NoSuchProcess):
                process.kill()
