"""Finding a method, a backbone, a dataset or a task by its name. Each is one file or one folder in its package.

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
# Where a user's parts have more than one folder. A dataset that is only a reader may be `readers/NAME.py`.
OWN_FOLDERS = {"datasets": ["datasets", "readers"]}


def own_folders() -> list[Path]:
    """Every `hohonet_plugins` that Python can import from."""
    spec = find_spec(OWN)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def names(package: str, *, packages: bool = False) -> list[str]:
    """The names of the parts in `package` and of the user's own beside it. With `packages`, only the folders'."""
    return sorted(modules(package, packages=packages))


def module_name(package: str, name: str, kind: str, *, packages: bool = False) -> str:
    """The module of the part that the user calls `name`. `kind` is what an error calls such a part.

    >>> module_name("hohonet.models.backbones", "ResNet18", "backbone")
    'hohonet.models.backbones.resnet18'
    """
    stem, known = name.lower().replace("-", "_"), modules(package, packages=packages)
    if stem in known:
        return known[stem]
    for folder in (Path(place, stem) for places in _own_places(package).values() for place in places):
        if folder.is_dir():
            raise HohonetError(f"{folder} is not found as the {kind} '{name}' until it holds an empty __init__.py")
    raise HohonetError(unknown(kind, name, sorted(known)))


def part_of(module: str, part: str) -> str | None:
    """The module `part`, such as `objective`, if `module` is a folder that holds it. Neither is imported."""
    spec = find_spec(module)
    folders = (spec and spec.submodule_search_locations) or ()
    return f"{module}.{part}" if any(Path(folder, f"{part}.py").is_file() for folder in folders) else None


def subclasses_in(module: str, base: type) -> list[Any]:
    """The subclasses of `base` that `module` defines. Neither one that it imports counts, nor one that it extends."""
    classes = (value for value in vars(import_module(module)).values() if isinstance(value, type))
    found = [value for value in classes if issubclass(value, base) and value.__module__ == module]
    return [value for value in found if not any(value in other.__mro__[1:] for other in found)]


def subclass_in(module: str, base: type) -> Any:
    """The one subclass of `base` that `module` defines."""
    if len(found := subclasses_in(module, base)) != 1:
        raise HohonetError(f"{module} must define exactly one {base.__name__}, and defines {len(found)}")
    return found[0]


def modules(package: str, *, packages: bool = False) -> dict[str, str]:
    """Each part's module by its name: those of `package` first, then the user's."""
    found: dict[str, str] = {}
    for parent, folders in ({package: list(import_module(package).__path__)} | _own_places(package)).items():
        for module in pkgutil.iter_modules(folders):
            if module.name.lower() in found:
                raise HohonetError(f"{parent}.{module.name} has the name of {found[module.name.lower()]}; rename it")
            if module.ispkg or not packages:
                found[module.name.lower()] = f"{parent}.{module.name}"
    return found


def _own_places(package: str) -> dict[str, list[str]]:
    """The user's packages that add to `package`, each with its folders."""
    last = package.rpartition(".")[2]
    return {f"{OWN}.{name}": [str(own / name) for own in own_folders()] for name in OWN_FOLDERS.get(last, [last])}
