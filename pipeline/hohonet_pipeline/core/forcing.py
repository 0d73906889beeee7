"""Whether the user forced this stage. DVC does not tell its stages, so its own command line is read."""

import os
import re
from pathlib import Path

import psutil

_FORCE = re.compile(r"--force|-[iknpPqRsv]*f[iknpPqRsv]*")


def forced_at() -> float | None:
    """When the `dvc repro --force` or `dvc exp run --force` that started this process began, if one did."""
    if "DVC_STAGE" not in os.environ:
        return None
    starter = next((parent for parent in psutil.Process().parents() if not parent.name().endswith("sh")), None)
    words = starter.cmdline() if starter else []
    is_dvc = any(Path(word).stem == "dvc" for word in words)
    return starter.create_time() if starter and is_dvc and any(map(_FORCE.fullmatch, words)) else None
