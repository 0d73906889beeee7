"""A container's limits, from control groups laid out as Linux does."""

import os
import subprocess
import sys

import pytest

from hohonet import parallel
from hohonet.files import write_text

V1 = "4:cpu,cpuacct:/docker/unseen\n3:cpuset:/\n0::/"


def container(root, group, files):
    write_text(root / "proc/self/cgroup", f"{group}\n")
    for name, text in files.items():
        write_text(root / "sys/fs/cgroup" / name, f"{text}\n")
    return root


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/box", {"pod/cpu.max": "200000 50000", "pod/box/cpu.max": "800000 100000", "x/cpu.max": "1 1"}, 4),
        (V1, {"cpu/cpu.cfs_quota_us": 300000, "cpu/cpu.cfs_period_us": 100000}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        (V1, {}, 64),
    ],
)
def test_cores_are_held_to_the_quota(tmp_path, monkeypatch, group, files, cores):
    monkeypatch.delenv("HOHONET_CORES", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(parallel, "ROOT", container(tmp_path, group, files))
    assert parallel.cores() == cores


def test_torch_and_numpy_start_no_more_threads_than_the_quota(tmp_path):
    container(tmp_path, "0::/", {"cpu.max": "100000 100000"})
    program = (
        "import pathlib, hohonet.parallel, hohonet_pipeline.core.process as process, threadpoolctl;"
        "hohonet.parallel.ROOT = pathlib.Path(); process.set_up(); import torch;"
        "print(torch.get_num_threads(), max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment) == b"1 1\n"


def test_a_stated_number_of_threads_stands(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "ROOT", container(tmp_path, "0::/", {"cpu.max": "100000 100000"}))
    monkeypatch.setattr(os, "environ", {"OMP_NUM_THREADS": "8"})
    parallel.heed_cpu_quota()
    assert os.environ == {"OMP_NUM_THREADS": "8"}
