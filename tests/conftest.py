import functools
import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings

from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet_pipeline.core.process import QUIET

os.environ |= QUIET
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    # xdist would start with the files that have the most tests, and the longest files have few.
    config.option.loadscopereorder = False


def pytest_collection_modifyitems(items):
    """The whole graph first, then the other files that run a workspace, so that no worker is left to end alone."""
    items.sort(key=lambda item: (item.path.name != "test_smoke.py", not hasattr(item.module, "Workspace")))


@pytest.fixture(scope="session", autouse=True)
def _own_engine_cache(tmp_path_factory):
    os.environ["HOHONET_CACHE_DIR"] = str(tmp_path_factory.mktemp("engines"))


@pytest.fixture(scope="session")
def reference():
    """The folder with the authors' outputs (`reference/`) and real dataset files (`data/`)."""
    if not (folder := os.environ.get("HOHONET_REFERENCE_DIR")):
        pytest.skip("HOHONET_REFERENCE_DIR is not set: this test needs the authors' outputs or real dataset files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def synthetic_cache(tmp_path_factory):
    """A small cache of synthetic homes in the named dataset's format, made once. Its source is beside it, in `raw`."""

    @functools.cache
    def make(dataset):
        folder = tmp_path_factory.mktemp(dataset)
        generate(dataset, folder / "raw", Homes(homes=7, panoramas=3, height=64), workers=1)
        return prepare(dataset, Source(folder / "raw"), folder / "cache", [32, 64], workers=1)

    return make


@pytest.fixture(scope="session")
def seeded(reference):
    """Makes checkpoints with the keys and shapes of the authors' released ones."""
    spec = importlib.util.spec_from_file_location("seeded", reference / "reference/seeded.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
