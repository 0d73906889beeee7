import pytest

from hohonet.data.cache import layout_of
from hohonet.data.prepare import prepare
from hohonet.data.source import Source


@pytest.fixture(scope="session")
def real_home(reference, tmp_path_factory):
    return prepare("zind", Source(reference / "data/zind"), tmp_path_factory.mktemp("home") / "cache", [8], workers=1)


@pytest.fixture(scope="session")
def real_layouts(real_home):
    return {row["id"]: layout_of(row) for row in real_home.index.to_dict("records")}
