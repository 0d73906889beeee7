"""The source's docstrings: their examples run."""

import doctest
import importlib

import pytest

from workspace import PROJECT

MODULES = {
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
    for root, package in ((PROJECT, "hohonet"), (PROJECT / "pipeline", "hohonet_pipeline"))
    for path in sorted((root / package).rglob("*.py"))
}


@pytest.mark.parametrize("name", [name for name, path in MODULES.items() if ">>> " in path.read_text()])
def test_every_example_gives_what_it_shows(name, tmp_path, monkeypatch, synthetic_cache):
    """An example sees its module's names. Its folder is empty, but for a prepared `cache` if it opens one."""
    monkeypatch.chdir(tmp_path)
    if 'Cache("cache")' in MODULES[name].read_text():
        (tmp_path / "cache").symlink_to(synthetic_cache("stanford2d3d").folder)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(importlib.import_module(name), verbose=False, report=False, optionflags=flags)
    assert failed == 0
    assert attempted == MODULES[name].read_text().count(">>> "), "an example stands where doctest does not look"
