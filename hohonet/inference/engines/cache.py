"""Compiled models, kept between processes in the user's cache folder. The format is in docs/engines.md."""

import contextlib
import json
import os
import platform
import zipfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path

import hohonet
from hohonet import plugins
from hohonet.files import atomic, digest, sha256

FORMAT_VERSION = 1
MAX_BYTES = 4 * 2**30
DESCRIPTION = "description.json"
# What can change a compiled model, besides its weights.
CODE = (
    "models/**/*.py",
    "geometry/*.py",
    "inference/engines/*.py",
    "inference/tuning.py",
    "data/augment.py",
    "architectures/**/*.py",
    "devices.py",
)
LIBRARIES = ("torch", "timm", "openvino", "nncf")


def folder() -> Path:
    return Path(os.environ.get("HOHONET_CACHE_DIR") or user_cache_path("hohonet")).expanduser() / "engines"


def entry_path(*identity: str) -> Path:
    """Where the model with this identity is kept, when this code compiles it for this processor."""
    return folder() / f"{digest([FORMAT_VERSION, _circumstances(), identity])}.zip"


def read(path: Path) -> tuple[dict[str, Any], dict[str, bytes]] | None:
    """The description, and the other members by name. None if the entry is missing or damaged."""
    try:
        with zipfile.ZipFile(path) as entry:
            blobs = {name: entry.read(name) for name in entry.namelist()}
        description = json.loads(blobs.pop(DESCRIPTION))
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return description, blobs


def write(path: Path, description: dict[str, Any], blobs: dict[str, bytes], max_bytes: int = MAX_BYTES) -> None:
    """A folder that is read-only or full costs only the next start's speed."""
    with contextlib.suppress(OSError):
        with atomic(path) as temporary, zipfile.ZipFile(temporary, "w") as entry:
            entry.writestr(DESCRIPTION, json.dumps({"format_version": FORMAT_VERSION} | description))
            for name, blob in blobs.items():
                entry.writestr(name, blob)
        _drop_least_used(path, max_bytes)


def _drop_least_used(newest: Path, max_bytes: int) -> None:
    """What a killed writer left behind ages and goes like any entry."""
    total = newest.stat().st_size
    others = {path: path.stat() for path in newest.parent.glob("*.zip") if path != newest}
    for path in sorted(others, key=lambda path: -others[path].st_mtime):
        total += others[path].st_size
        if total > max_bytes:
            path.unlink(missing_ok=True)


@cache
def _circumstances() -> list[Any]:
    package = Path(hohonet.__file__).parent
    code = [sha256(path) for pattern in CODE for path in sorted(package.glob(pattern))]
    code += [sha256(path) for own in plugins.own_folders() for path in sorted(own.rglob("*.py"))]
    return [code, [version(name) for name in LIBRARIES], platform.system(), dict(torch.cpu.get_capabilities())]
