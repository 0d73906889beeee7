"""What a container or a batch job may use. It sees the host's cores and memory, and is slowed or killed for using them.

Linux keeps the limits in control groups, of version 1 or 2. A group is also bound by every group around it.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path

ROOT = Path("/")
# torch and NumPy read these as they load, and prefer them to OMP_NUM_THREADS.
LIBRARY_THREADS = ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def usable_cores() -> int:
    """Those that this process may be put on, whatever its quota."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_quota(root: Path | None = None) -> int | None:
    """The cores' worth of time that this process's group may take, rounded up. None if there is no limit."""
    shares = []
    for group in _groups("cpu", root or ROOT):
        # The time that it may take in each period, and the period. No limit is written `max` or -1.
        numbers = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(numbers) == 2:
            shares.append(math.ceil(numbers[0] / numbers[1]))
    return min(shares, default=None)


def heed_cpu_quota() -> None:
    """Call it before torch loads, which would start a thread for each of the host's cores. A stated number stands."""
    if "OMP_NUM_THREADS" not in os.environ and (quota := cpu_quota()) and quota < usable_cores():
        for name in LIBRARY_THREADS:
            os.environ.setdefault(name, str(quota))


def memory_limit(root: Path | None = None) -> int | None:
    """In bytes. None if there is no limit."""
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
