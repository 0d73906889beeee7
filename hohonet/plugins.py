"""Parts that are picked by name: a model, a backbone, a reader or a task is one module, and needs no registry.

No shared file lists them, so adding one makes no other result stale. A user's own are in a package beside ours:
`hohonet_plugins.backbones` adds to `hohonet.models.backbones`, and so on.
"""

import pkgutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hohonet.errors import HohonetError
from hohonet.settings import unknown

OWN = "hohonet_plugins"
ALSO = {"datasets": ["datasets", "readers"]}


def own_folders() -> list[Path]:
    """Every `hohonet_plugins` that Python can import from."""
    spec = find_spec(OWN)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def names(package: str, *, packages: bool = False) -> list[str]:
    """The modules of `package`, or only its subpackages."""
    return sorted(_modules(package, packages))


def module_name(package: str, name: str, kind: str, *, packages: bool = False) -> str:
    """The module of `package` that the user calls `name`."""
    stem, known = name.lower().replace("-", "_"), _modules(package, packages)
    if stem not in known:
        raise HohonetError(unknown(kind, name, sorted(known)))
    return known[stem]


def part_of(module: str, part: str) -> str | None:
    """The file `part` of a method or dataset that is a folder, if it has one."""
    spec = find_spec(module)
    return f"{module}.{part}" if spec and spec.submodule_search_locations and find_spec(f"{module}.{part}") else None


def parts(package: str, part: str) -> list[str]:
    """That file of each folder in `package` that has it."""
    return [found for module in _modules(package, True).values() if (found := part_of(module, part))]


def subclass_in(module: str, base: type) -> Any:
    """The one subclass of `base` that `module` defines."""
    found = [
        value
        for value in vars(import_module(module)).values()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module
    ]
    if len(found) != 1:
        raise HohonetError(f"{module} must define exactly one {base.__name__}, and defines {len(found)}")
    return found[0]


def _modules(package: str, only_packages: bool) -> dict[str, str]:
    last, found = package.rpartition(".")[2], dict[str, str]()
    own = [(f"{OWN}.{name}", [str(folder / name) for folder in own_folders()]) for name in ALSO.get(last, [last])]
    for parent, folders in ((package, import_module(package).__path__), *own):
        for module in pkgutil.iter_modules(folders):
            if module.name.lower() in found:
                raise HohonetError(f"{parent}.{module.name} has the name of {found[module.name.lower()]}; rename it")
            if module.ispkg or not only_packages:
                found[module.name.lower()] = f"{parent}.{module.name}"
    return found
