"""Parts that are picked by name: a model, a backbone, a reader or a task is one module, and needs no registry.

No shared file lists them, so adding one makes no other result stale.
"""

import pkgutil
from importlib import import_module
from typing import Any

from hohonet.errors import HohonetError
from hohonet.settings import unknown


def names(package: str, *, packages: bool = False) -> list[str]:
    """The modules of `package`, or only its subpackages."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name for module in found if module.ispkg or not packages)


def module_name(package: str, name: str, kind: str, *, packages: bool = False) -> str:
    """The module of `package` that the user calls `name`."""
    stem, known = name.lower().replace("-", "_"), names(package, packages=packages)
    if stem not in known:
        raise HohonetError(unknown(kind, name, known))
    return f"{package}.{stem}"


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
