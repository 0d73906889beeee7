import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder with the authors' outputs (`reference/`) and real dataset files (`data/`)."""
    if not (folder := os.environ.get("HOHONET_REFERENCE_DIR")):
        pytest.skip("HOHONET_REFERENCE_DIR is not set: this test needs the authors' outputs or real dataset files")
    return Path(folder).resolve()
