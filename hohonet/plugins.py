"""Parts that are picked by name: a model, a backbone, a reader or a task is one module, and needs no registry.

No shared file lists them, so adding one makes no other result stale.
"""

import pkgutil
from importlib import import_module
from typing import Any

from hohonet.errors import HohonetError
from hohonet.settings import unknown


def names(package: str) -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))


def module_name(package: str, name: str, kind: str) -> str:
    """The module of `package` that the user calls `name`."""
    stem = name.lower().replace("-", "_")
    if stem not in names(package):
        raise HohonetError(unknown(kind, name, names(package)))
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
