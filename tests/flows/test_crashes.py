"""Kills and a full disk, under `make repro`'s command and under `hohonet run`."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from workspace import Workspace, wait_until

pytestmark = pytest.mark.slow

STEPS, HOMES = 160, 28
# Five kills in each part of the pipeline: the file that shows it has begun, and the most seconds to wait after that.
PARTS = {
    "data/demo/plan/report/main.json": 2,
    "data/demo/sources/homes.json": 1.5,
    "data/demo/store/*/.*.resume": 2,
    "data/demo/scores/depth/second/about.json": 3,
}


def study(folder):
    folder.mkdir(exist_ok=True)
    workspace = Workspace(folder, "demo").shrink(STEPS, HOMES)
    workspace.environment |= {"OMP_NUM_THREADS": "1", "HOHONET_SNAPSHOT_SECONDS": "0.5"}
    return workspace


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    workspace = study(tmp_path_factory.mktemp("undisturbed"))
    workspace.repro()
    assert len(workspace.scores()) == 3
    return workspace


def assert_same_end(workspace, undisturbed):
    assert workspace.scores() == undisturbed.scores()
    ours, theirs = (one.results("demo").drop(columns="run_id") for one in (workspace, undisturbed))
    assert ours.equals(theirs)
    assert not workspace.stale()


def test_twenty_kills_change_no_score(undisturbed, tmp_path):
    workspace, log, chance = study(tmp_path / "study"), tmp_path / "log", random.Random(0)
    for sign, longest in PARTS.items():
        kills = 0
        while kills < 5:
            command = chance.choice(["repro", "repro", "run"])
            start = len(log.read_text()) if log.exists() else 0
            run = workspace.start("hohonet", command, log=log)

            def is_at_work(run=run, sign=sign, start=start, command=command):
                busy = "Running stage" in log.read_text()[start:] if command == "repro" else has_worker(workspace)
                return run.poll() is not None or (busy and any(workspace.folder.glob(sign)))

            wait_until(is_at_work)
            time.sleep(chance.uniform(0, longest))
            if run.poll() is None:
                # The whole group, as in a power cut, or only its head, as when memory runs out.
                with suppress(ProcessLookupError):
                    chance.choice([os.killpg, os.kill])(run.pid, signal.SIGKILL)
            kills += run.wait() == -signal.SIGKILL
            assert run.returncode in (0, -signal.SIGKILL), log.read_text()[start:]
            wait_until(lambda: not workspace.processes(), 30)
            if run.returncode == 0:  # it got to the end first, so give it the last part to do again
                shutil.rmtree(workspace.folder / ".dvc/cache/runs")
                with workspace.params() as params:
                    params["tables"]["depth"]["title"] += "."
                sign = "params.yaml"
    workspace.run("hohonet", "run")
    assert_same_end(workspace, undisturbed)


def has_worker(workspace):
    with suppress(Exception):  # a process may end while it is looked at
        return sum("forkserver" in " ".join(process.cmdline()) for process in workspace.processes()) > 1


@pytest.mark.parametrize("command", ["repro", "run"])
def test_a_full_disk_is_named_and_damages_nothing(undisturbed, tmp_path, command):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    try:
        workspace = study(disk / "study")
        failed = workspace.run("hohonet", command, check=False)
        assert failed.returncode != 0
        assert re.search("No space left on device|the disk is full", failed.stdout)
        assert "Traceback" not in failed.stdout
        subprocess.run(["mount", "-o", "remount,size=2g", disk], check=True)
        workspace.run("hohonet", command)
        assert_same_end(workspace, undisturbed)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
