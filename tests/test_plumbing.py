"""Files, workers, devices, format versions, and what an import loads."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from hohonet.data.cache import Cache
from hohonet.devices import cudnn_kernels, pick_device
from hohonet.errors import HohonetError, TransientError
from hohonet.files import atomic, share
from hohonet.parallel import run_jobs


def test_two_writers_of_one_file_each_leave_a_whole_one(tmp_path):
    with atomic(path := tmp_path / "a.txt") as slow:
        slow.write_text("slow")
        with atomic(path) as quick:
            quick.write_text("quick")
        assert path.read_text() == "quick"
    assert [file.read_text() for file in tmp_path.iterdir()] == ["slow"]


def test_sharing_loses_nothing_when_it_fails_or_is_given_one_name_twice(tmp_path):
    (path := tmp_path / "a.txt").write_text("kept")
    share(path, path)
    with pytest.raises(FileNotFoundError):
        share(tmp_path / "absent.txt", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


def test_a_worker_that_dies_is_a_message():
    with pytest.raises(TransientError, match="Sorting: a worker died"):
        list(run_jobs(os._exit, [1, 1], "Sorting", workers=2))


@pytest.mark.parametrize("name", ["cuda:", "cuda:01", "cuda:²", "cpu:0", "gpu"])
def test_a_mistyped_device_is_named(name):
    with pytest.raises(HohonetError, match="unknown device"):
        pick_device(name)


def test_cudnn_is_exact_inside_and_keeps_what_the_program_asked_for(monkeypatch):
    cudnn, gpu = torch.backends.cudnn, torch.device("cuda")
    with cudnn_kernels(gpu, search=True):
        assert (cudnn.enabled, cudnn.benchmark, cudnn.allow_tf32) == (True, True, False)
    assert (cudnn.benchmark, cudnn.allow_tf32) == (False, True)
    monkeypatch.setattr(cudnn, "deterministic", True)
    with cudnn_kernels(gpu, search=True):
        assert (cudnn.deterministic, cudnn.benchmark) == (True, False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cache.json", '{"format_version": 2}', "later release"),
        ("cache.json", "[]", "no format version"),
        ("cache.json", '{"format', "cache.json is damaged"),
        ("panoramas.parquet", "PAR1", "panoramas.parquet is damaged"),
    ],
)
def test_a_cache_that_cannot_be_read_says_why(tmp_path, name, content, message):
    shutil.copytree(Path(__file__).parent / "stored/version-1/cache", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(HohonetError, match=message):
        len(Cache(tmp_path))


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import hohonet_pipeline.cli", {"filelock", "numpy", "pydantic", "rich"}),
        ("from hohonet import Layout, fit_layout", {"cv2", "pandas", "pydantic", "scipy", "torch"}),
        ("from hohonet import score_layout", {"cv2", "torch"}),
    ],
)
def test_libraries_wait_until_they_are_needed(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert unwanted & set(loaded.split()) == set()
