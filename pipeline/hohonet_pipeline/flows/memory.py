"""How much memory stages may count on."""

from pathlib import Path

import psutil

from hohonet.quotas import memory_limit


def free_memory(root: Path | None = None) -> int:
    """The machine's, or less in a container or a batch job."""
    available: int = psutil.virtual_memory().available
    return min(available, memory_limit(root) or available)
