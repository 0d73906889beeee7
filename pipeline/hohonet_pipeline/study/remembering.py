"""`resolve` runs every time, since DVC cannot see all that plans depend on. This makes it quick when nothing changed.

Planning takes seconds, most of them to import torch. So the plans are remembered, with the stamps of what they were
made from.
"""

import json
import os
import sysconfig
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.files import digest, write_text
from hohonet_pipeline.code_files import PACKAGES, is_users, path_of
from hohonet_pipeline.content_hash import is_listing
from hohonet_pipeline.damage import expose_damage
from hohonet_pipeline.sources.manifest import read_manifest
from hohonet_pipeline.sources.settings import read_sources
from hohonet_pipeline.sources.state import fingerprint, is_here
from hohonet_pipeline.stamps import files_below, stamp
from hohonet_pipeline.workspace import CODE, resolve_always

MEMORY = Path("data/.plans.json")
PARAMS = Path("params.yaml")
ATTEMPTS = 3
# File times come from a clock that can lag this far.
CLOCK_TICK_NS = 20_000_000


def resolve(anew: bool = False) -> None:
    """Write every stage's plan: from memory if nothing has changed, unless `anew`."""
    resolve_always(Path())
    expose_damage()
    if not anew and (memory := _current_memory()):
        for path, text in memory["plans"].items():
            write_text(Path(path), text)
        print("Nothing that the plans depend on has changed.")
        return
    for _ in range(ATTEMPTS):
        settings = stamp(PARAMS)
        _plan_and_remember()
        if stamp(PARAMS) == settings:
            return
    raise HohonetError(f"{PARAMS} keeps changing while it is read. Run this again once it is saved")


def plans_are_current() -> bool:
    """Whether the plans on disk are those that `resolve` would write."""
    if memory := _current_memory():
        with suppress(OSError):
            return all(Path(path).read_bytes() == text.encode() for path, text in memory["plans"].items())
    return False


def _plan_and_remember() -> None:
    began, state = time.time_ns() - CLOCK_TICK_NS, _state()
    from hohonet_pipeline.study.resolving import write_plans

    plans, given = write_plans()
    own = {path_of(name) for plan in plans.values() for name in plan.get("code", ()) if is_users(name)}
    own = {path.parent if is_listing(path) else path for path in own}
    # Only planning finds these, so they are stamped after it: one that was edited meanwhile must not be trusted.
    found = {os.fspath(path): stamp(path) for path in {*own, *given}}
    changes = (Path(file).stat().st_ctime_ns for path in found for _, file in files_below(Path(path)))
    with suppress(OSError):
        if max(changes, default=0) < began:
            texts = {path.as_posix(): path.read_text(encoding="utf-8") for path in plans}
            write_text(MEMORY, json.dumps({"state": state, "found": found, "plans": texts}))


def _current_memory() -> dict[str, Any] | None:
    try:
        memory: dict[str, Any] = json.loads(MEMORY.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    is_current = memory["state"] == _state() and all(stamp(Path(path)) == old for path, old in memory["found"].items())
    return memory if is_current else None


def _state() -> str:
    """A digest of all that every planning reads."""
    here, code = Path(), {*PACKAGES.values(), *(Path(name).resolve() for name in CODE), *plugins.own_folders()}
    files = [stamp(path) for path in (PARAMS, *sorted(code))]
    datasets = {name: [fingerprint(here, name), is_here(here, name)] for name in read_sources(here)}
    manifests = [
        found for path in sorted(here.glob("data/*/sources/*.json")) if "source" in (found := read_manifest(path))
    ]
    # Each installation, an editable one too, makes its record anew.
    installed = {path.name: path.stat().st_mtime_ns for path in Path(sysconfig.get_path("purelib")).glob("*.dist-info")}
    return digest([files, datasets, manifests, installed, os.environ.get("PYTHONPATH")])
