"""Which files count as a stage's code, and what plans call them.

They are this package's files and the user's own: plugins, the workspace's other modules, editable installs, and the
data files that any of those read. Installed libraries do not count; each run records their versions.
"""

import os
import re
import sys
import sysconfig
import tempfile
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import hohonet
import hohonet_pipeline
from hohonet_pipeline.content_hash import is_listing

PACKAGES = {package.__name__: Path(package.__path__[0]) for package in (hohonet, hohonet_pipeline)}
# A plugin may add to Python's path, but only once it is imported, and a file's name must hold before that.
_FIRST_PATH = list(sys.path)
_STANDARD_LIBRARY = f"{sysconfig.get_path('stdlib')}{os.sep}"
_INSTALLED = re.compile(r"[/\\](site|dist)-packages([/\\]|$)")
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", tempfile.gettempdir())
# Stages depend on these through DVC, or write them.
_PIPELINES_OWN = re.compile(r"(data/raw|data/[^/]+/(raw|plan|cache|store)|tracking|nightly|reports)/|dvc\.lock$")


def is_library(path: str) -> bool:
    return path.startswith(("<", _STANDARD_LIBRARY)) or bool(_INSTALLED.search(path))


def is_users(name: str) -> bool:
    """Whether the file that a plan calls `name` is the user's own, and not this package's."""
    return name.partition("/")[0] not in PACKAGES


def name_of(path: Path) -> str:
    """Its path within the workspace, or else as it is imported, so that every clone has the same plans."""
    path = Path(os.path.normpath(path.absolute()))
    for package in PACKAGES.values():
        if path.is_relative_to(package):
            return path.relative_to(package.parent).as_posix()
    for top in () if path.is_relative_to(Path.cwd()) else (path, *path.parents):
        if top in _installed_at(top.name.partition(".")[0]):
            return path.relative_to(top.parent).as_posix()
    return Path(os.path.relpath(path)).as_posix()


def path_of(name: str) -> Path:
    top = name.partition("/")[0]
    if top in PACKAGES:
        return PACKAGES[top].parent / name
    places = (Path(name), *(place.parent / name for place in _installed_at(top.partition(".")[0])))
    return next((place for place in places if place.is_file() or is_listing(place)), Path(name))


def may_be_read(path: Path) -> bool:
    """Whether a file that the user's code names or opens is one of its inputs, and not the system's or a cache."""
    name = name_of(path)
    parts = Path(name).parts
    if is_library(str(path)) or not is_users(name) or _PIPELINES_OWN.match(name):
        return False
    if any(part == "__pycache__" or (part.startswith(".") and part != "..") for part in parts):
        return False
    inside = (folder for folder in _SYSTEM if path.absolute().is_relative_to(folder))
    return parts[0] != ".." or all(map(Path.cwd().is_relative_to, inside))


def places_of(spec: ModuleSpec | None) -> list[Path]:
    """A package's folders or a module's file, unless it is an installed library."""
    places = (spec.submodule_search_locations or [str(spec.origin)] * spec.has_location) if spec else []
    return [Path(place) for place in places if not is_library(place)]


@cache
def _installed_at(top: str) -> list[Path]:
    finders = sys.meta_path if top.isidentifier() else ()
    specs = (finder.find_spec(top, _FIRST_PATH if finder is PathFinder else None) for finder in finders)
    return places_of(next(filter(None, specs), None))
