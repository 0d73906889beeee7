"""A stage and the process that started it: ending when that is gone, and learning whether it forced the stage."""

import os
import re
import threading
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import psutil

SECONDS_BETWEEN_LOOKS = 0.2
SECONDS_BETWEEN_KILLS = 0.05  # while a thread may still be starting processes

_FORCE = re.compile(r"--force|-[iknpPqRsv]*f[iknpPqRsv]*")


def end_with_starter() -> None:
    """End this process when whatever started it is gone. Left running, it would write into the next run's outputs."""
    watched = _starters()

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


def forced_at() -> float | None:
    """When the `dvc repro --force` that started this stage began, if one did. DVC tells its stages nothing of that."""
    for starter in _starters()[-1:] if "DVC_STAGE" in os.environ else ():
        words = starter.cmdline()
        if any(Path(word).stem == "dvc" for word in words) and any(map(_FORCE.fullmatch, words)):
            return float(starter.create_time())
    return None


def _starters() -> list[psutil.Process]:
    """DVC starts a stage through a shell, so these are this process's parents up to the first that is none."""
    parents = psutil.Process().parents()
    shells = takewhile(lambda parent: parent.name().endswith("sh"), parents)
    return list(parents[: len(list(shells)) + 1])
