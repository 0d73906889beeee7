"""How the environment that a result records differs from the one in which it would be made now."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hohonet.files import digest, write_json
from hohonet_pipeline.environment import VERSION, versions

REMEMBERED = Path("data/.environment.json")
SETTINGS = ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "ONEDNN_MAX_CPU_ISA", "ATEN_CPU_CAPABILITY")
_ASK = """
import json
from hohonet.devices import pick_device, pick_dtype
from hohonet_pipeline.environment import environment
print(json.dumps(environment(pick_device(), pick_dtype("auto", pick_device()))))
"""


def differences(recorded: dict[str, str], picks_precision: bool) -> Iterator[str]:
    """Such as `torch 2.11.0, now 2.14.1`. Precision is compared only if the hardware picked it."""
    now = _today() if "device" in recorded else versions()
    for name, then in recorded.items():
        if then != now.get(name) and (name != "precision" or picks_precision):
            yield f"{name.removeprefix(VERSION)} {then}, now {now.get(name, 'not installed')}"


@cache
def _today() -> dict[str, str]:
    """Only torch knows the device, and it takes seconds to load. So it is asked once for each machine and setting."""
    key = digest([platform.node(), os.cpu_count(), versions(), [os.environ.get(name) for name in SETTINGS]])
    known = json.loads(REMEMBERED.read_bytes()) if REMEMBERED.is_file() else {}
    if key not in known:
        known[key] = json.loads(subprocess.check_output([sys.executable, "-Pc", _ASK]))
        if os.access(REMEMBERED.parent, os.W_OK):
            write_json(REMEMBERED, known)
    return dict(known[key])
