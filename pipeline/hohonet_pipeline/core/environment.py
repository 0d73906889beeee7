"""What a result was computed with: versions, and for a network the device, the threads and the precision.

None of it is in a plan, so an upgrade of a library reruns nothing. Runs record it, and `hohonet lineage` compares.
"""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

# Those that a picture, a weight or a score passes through.
LIBRARIES = (
    *("hohonet", "torch", "torchvision", "timm", "safetensors", "numpy", "scipy", "pandas", "pyarrow", "shapely"),
    *("opencv-python-headless", "opencv-python", "pillow", "embreex"),
)
VERSION = "version."
ARITHMETIC = ("device", "threads", "precision")


def versions() -> dict[str, str]:
    """As a run's tags, such as `version.torch`."""
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return {VERSION + name: value for name, value in found.items()}


def environment(device: "torch.device", dtype: "torch.dtype") -> dict[str, str]:
    """The versions, with the hardware and arithmetic of a network that this process runs."""
    import torch

    from hohonet import ranks
    from hohonet.devices import device_name

    threads = f"{torch.get_num_threads()}" + f" in each of {ranks.count()} processes" * (ranks.count() > 1)
    used = (device_name(device), threads, str(dtype).removeprefix("torch."))
    return versions() | dict(zip(ARITHMETIC, used, strict=True))


def environment_in(tags: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in tags.items() if name.startswith(VERSION) or name in ARITHMETIC}


def continued(before: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """The environment of a training that was stopped under `before` and goes on under `now`."""
    both = {name: (before.get(name, value), value) for name, value in now.items()}
    return {
        name: old if old.rpartition(", then ")[2] == new else f"{old}, then {new}" for name, (old, new) in both.items()
    }
