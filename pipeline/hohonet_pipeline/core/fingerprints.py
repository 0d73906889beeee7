"""Which files a stage runs or reads as code, found by following its imports, and what its plan calls them.

They are this package's files and the user's own: plugins, the workspace's other modules, editable installs, and the
data files that any of those read. Installed libraries do not count; each run records their versions.
"""

import ast
import os
import re
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes
from importlib.util import find_spec
from pathlib import Path

import hohonet
import hohonet_pipeline
from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet_pipeline.core.hashing import content_hash, files_below, is_listing, is_remark

PACKAGES = {package.__name__: Path(package.__path__[0]) for package in (hohonet, hohonet_pipeline)}
# A plugin may add to Python's path, but only once it is imported, and a file's name must hold before that.
_FIRST_PATH = list(sys.path)
_STANDARD_LIBRARY = f"{sysconfig.get_path('stdlib')}{os.sep}"
_INSTALLED = re.compile(r"[/\\](site|dist)-packages([/\\]|$)")
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", tempfile.gettempdir())
# Stages depend on these through DVC, or write them.
_PIPELINES_OWN = re.compile(r"(data/raw|data/[^/]+/(raw|plan|cache|store)|tracking|nightly|reports)/|dvc\.lock$")

# These only say what is going on, or file what was made. An edit to them must not cost a week of training.
ONLOOKERS = {
    "hohonet/progress.py",
    *(f"hohonet_pipeline/tracking/{name}.py" for name in ("commit", "publishing", "runs")),
    *(f"hohonet_pipeline/{name}.py" for name in ("core/environment", "stages/store", "stages/reads")),
}
RESOURCE_SUFFIXES = (".csv", ".jinja", ".j2", ".yaml")
_PLUGIN = re.compile(
    rf"{plugins.OWN}/(architectures|backbones|datasets|readers)/\w+(/(__init__|network|objective|decoding|released|reader|writer))?\.py"
)
_FILE_NAME = re.compile(r"[^\0\n*?]{1,200}\.\w{1,16}")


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


def fingerprints(modules: Iterable[str], settings: Iterable[str] = ()) -> dict[str, str]:
    """By name, the hash of every file that these modules import, directly or not, and of the data files that they name.

    `settings` are texts that the modules are given. The user's own code may take one for a file's name.
    """
    found: dict[str, str] = {}
    pending = [name_of(file) for module in modules for file in _files_of(module.split("."))]
    while pending:
        if (name := pending.pop()) not in found and name not in ONLOOKERS:
            found[name] = content_hash(path := path_of(name))
            pending += _references(path.absolute(), found[name]) if path.suffix == ".py" else ()
    for text in settings if any(map(is_users, found)) else ():
        found |= {name_of(file): content_hash(file) for file in _named_by(text, [Path.cwd(), *plugins.own_folders()])}
    return dict(sorted(found.items()))


def changed_files(expected: dict[str, str]) -> list[str]:
    return [name for name, fingerprint in expected.items() if content_hash(path_of(name)) != fingerprint]


def require_unchanged(expected: dict[str, str]) -> None:
    """A result made by other code than its plan names would be filed under the wrong code for good."""
    if changed := changed_files(expected):
        raise HohonetError(f"{changed[0]} has changed since this stage was planned. Run `dvc repro` again")


def modules_in(files: Iterable[str]) -> list[str]:
    """The modules among them that are this package's or plugins. A plugin loads the others in its own way."""
    ours = (file for file in files if (file.endswith(".py") and not is_users(file)) or _is_plugin(file))
    return [file.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for file in ours]


def _is_plugin(file: str) -> bool:
    return bool(_PLUGIN.fullmatch(file)) and path_of(file).is_file()


def forget() -> None:
    """Look afresh at which files there are. Within one planning they are taken to stay."""
    _references.cache_clear()
    _listing.cache_clear()


@lru_cache(maxsize=10_000)
def _references(file: Path, fingerprint: str) -> list[str]:
    """The names of the files that a module imports or names."""
    found: list[Path] = []
    texts: set[str] = set()
    with suppress(SyntaxError, ValueError):  # then nothing imports it either
        for node in _executed(ast.parse(file.read_bytes())):
            match node:
                case ast.Import(names):
                    found += [path for alias in names for path in _files_of(alias.name.split("."))]
                case ast.ImportFrom(module, names, level):
                    for parts in ([*filter(None, (module or "").split(".")), alias.name] for alias in names):
                        found += _along(file.parents[level - 1], parts) if level else _files_of(parts)
                case ast.Constant(str(text)):
                    texts.add(text)
    data = _users_data(file, texts) if is_users(name_of(file)) else _resources(file, texts)
    return [name_of(path) for path in {*found, *data}]


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            children: Iterable[ast.AST] = node.orelse
        case _:
            children = ast.iter_child_nodes(node)
    for child in children:
        yield from () if is_remark(child) else _executed(child)


def _files_of(module: Sequence[str]) -> list[Path]:
    """What importing a dotted name runs, unless it is an installed library. Its last part may be no module."""
    top, places = module[0], []
    if top in PACKAGES:
        places = [PACKAGES[top]]
    elif top not in sys.stdlib_module_names:
        with suppress(ValueError):  # a module that was made in memory
            places = places_of(find_spec(top))
    return [file for place in places for file in _along(place.parent, [place.name.partition(".")[0], *module[1:]])]


def _along(folder: Path, parts: Sequence[str]) -> Iterator[Path]:
    for part in parts:
        yield from (folder / name for suffix in all_suffixes() if (name := part + suffix) in _listing(folder))
        if part not in _listing(folder):
            return
        folder /= part
        yield from [folder / "__init__.py"] * ("__init__.py" in _listing(folder))


@lru_cache(maxsize=10_000)
def _listing(folder: Path) -> frozenset[str]:
    """Asking for one name would find `layout.py` for `Layout` where letter case does not count."""
    return frozenset(os.listdir(folder) if folder.is_dir() else ())  # noqa: PTH208 (only the names are wanted)


def _resources(file: Path, texts: Iterable[str]) -> Iterator[Path]:
    names = (text for text in texts if text.endswith(RESOURCE_SUFFIXES) and " " not in text)
    return filter(Path.is_file, (file.parent / place / name for name in names for place in ("", "templates")))


def _users_data(file: Path, texts: set[str]) -> Iterator[Path]:
    """Files that it names: below its own folder, or from any folder above. `reads` finds the rest as the stage runs."""
    name = name_of(file)
    above = [Path.cwd(), *file.parents[: len([part for part in Path(name).parts if part != ".."])]]
    yield from (path for text in texts for path in _named_by(text, above))
    # A reader works in other processes, where nothing watches what it opens.
    is_reader, named = (
        name.startswith((f"{plugins.OWN}/readers/", f"{plugins.OWN}/datasets/")),
        set(filter(_FILE_NAME.fullmatch, texts)),
    )
    for _, found in files_below(file.parent) if "/" in name and (named or is_reader) else ():
        if (path := Path(found)).suffix != ".py" and (path.name in named or is_reader) and may_be_read(path):
            yield path


def _named_by(text: str, folders: Iterable[Path]) -> list[Path]:
    places = (folder / os.path.expanduser(text) for folder in folders if _FILE_NAME.fullmatch(text))  # noqa: PTH111
    return [place for place in places if os.path.isfile(place) and may_be_read(place)]  # noqa: PTH113 (never raises)
