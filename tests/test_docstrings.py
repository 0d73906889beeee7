"""The source's docstrings: what users are shown has one, and their examples run."""

import ast
import doctest
import importlib
import inspect
import re
from functools import cached_property
from pkgutil import resolve_name

import pytest

import hohonet
from workspace import PROJECT

SOURCES = {
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path.read_text()
    for root, package in ((PROJECT, "hohonet"), (PROJECT / "pipeline", "hohonet_pipeline"))
    for path in sorted((root / package).rglob("*.py"))
}
MANUAL = ("README.md", "CONTRIBUTING.md", "hohonet_plugins/README.md", "docs/**/*.md")
METHODS = (type(lambda: None), classmethod, staticmethod, property, cached_property)


def shown_names():
    """The dotted names of what the manual gives in full, imports, or writes as `Class` or `function(...)`."""
    text = "\n".join(page.read_text() for pattern in MANUAL for page in PROJECT.glob(pattern))
    names = set(re.findall(r"(?<![\w/.-])hohonet(?:_pipeline)?(?:\.(?!jpg\b)\w+)+", text))
    for module, imported in re.findall(r"^from (hohonet\S*) import (.+)", text, re.MULTILINE):
        names |= {f"{module}.{name}" for name in imported.split(", ")}
    short = set(re.findall(r"`(?:\w+\.)?(\w+)\(", text)) | set(re.findall(r"`([A-Z]\w+)`", text))
    for module, source in SOURCES.items():
        if module.startswith("hohonet."):
            names |= {f"{module}.{name}" for name in short & set(re.findall(r"^(?:class|def) (\w+)", source, re.M))}
    return {name for name in names if not re.search(r"\.[A-Z]+\b", name)}  # such as hohonet.tasks.TASK


def base_classes():
    """The dotted names of our classes that another of ours subclasses."""
    for module, source in SOURCES.items():
        if not re.search(r"^class \w+\(", source, re.MULTILINE):
            continue
        body = ast.parse(source).body
        classes = [node for node in body if isinstance(node, ast.ClassDef)]
        imports = [node for node in body if isinstance(node, ast.ImportFrom) and node.module in SOURCES]
        ours = {alias.asname or alias.name: f"{node.module}.{alias.name}" for node in imports for alias in node.names}
        ours |= {node.name: f"{module}.{node.name}" for node in classes}
        for base in (base for node in classes for base in node.bases):
            first, dot, rest = ast.unparse(base).partition("[")[0].partition(".")
            if first in ours:
                yield ours[first] + dot + rest


def undocumented(name):
    """The thing itself, and a class's public methods. A method may have the docstring of the one that it overrides."""
    thing = resolve_name(name)
    if inspect.isclass(thing):
        # A dataclass without a docstring is given its signature for one.
        if (thing.__doc__ or f"{thing.__name__}(").startswith(f"{thing.__name__}("):
            yield name
        for key, value in vars(thing).items():
            if not key.startswith("_") and isinstance(value, METHODS) and not inspect.getdoc(getattr(thing, key)):
                yield f"{name}.{key}"
    elif (inspect.isroutine(thing) or inspect.ismodule(thing)) and not thing.__doc__:
        yield name


def test_public_names_and_base_classes_have_docstrings():
    names = {*(f"hohonet.{name}" for name in hohonet.__all__), *shown_names(), *base_classes()}
    assert {"hohonet.data.cache.Cache", "hohonet.geometry.registration.register", "hohonet.settings.Settings"} <= names
    assert sorted(lacking for name in names for lacking in undocumented(name)) == []


@pytest.mark.parametrize("name", [name for name, source in SOURCES.items() if ">>> " in source])
def test_every_example_gives_what_it_shows(name, tmp_path, monkeypatch, synthetic_cache):
    """An example sees its module's names. Its folder is empty, but for a prepared `cache` if it opens one."""
    monkeypatch.chdir(tmp_path)
    if 'Cache("cache")' in SOURCES[name]:
        (tmp_path / "cache").symlink_to(synthetic_cache("stanford2d3d").folder)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(importlib.import_module(name), verbose=False, report=False, optionflags=flags)
    assert failed == 0
    assert attempted == SOURCES[name].count(">>> "), "an example stands where doctest does not look"
