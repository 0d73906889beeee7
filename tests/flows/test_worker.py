"""A stage's status is its own, whatever other threads do."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import wait
from pathlib import Path

import pytest

from hohonet.errors import HohonetError, TransientError
from hohonet_pipeline.flows.jobs import Job
from hohonet_pipeline.flows.worker import OUR_COMMAND, execute


def run(command, root, **environment):
    lines = []
    execute(Job("stage", [command], Path(), [], [], ""), root, {"HOHONET_CORES": "1"} | environment, lines.append)
    return lines


@pytest.fixture
def status_taken(monkeypatch):
    """As when `start` in another thread has read a child's exit status, and has not yet stored it."""
    join = multiprocessing.process.BaseProcess.join

    def join_too_late(process):
        wait([process.sentinel])
        if isinstance(process, multiprocessing.context.SpawnProcess):
            os.waitpid(process.pid, 0)
        else:
            os.read(process.sentinel, 8)
        join(process)
        multiprocessing.process._children.discard(process)

    monkeypatch.setattr(multiprocessing.process.BaseProcess, "join", join_too_late)


@pytest.mark.parametrize("gpus", ["", "0"], ids=["forked", "spawned"])
def test_a_status_that_another_thread_took_changes_no_outcome(tmp_path, status_taken, gpus):
    assert run("echo fine", tmp_path, CUDA_VISIBLE_DEVICES=gpus) == ["fine"]
    with pytest.raises(HohonetError, match=r"^it ended with status 3$"):
        run("exit 3", tmp_path, CUDA_VISIBLE_DEVICES=gpus)
    with pytest.raises(TransientError, match="ended by a signal"):
        run("kill -9 $PPID", tmp_path, CUDA_VISIBLE_DEVICES=gpus)


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ("exit 255", HohonetError, "status 255"),
        ("echo Error: later; exit 75", TransientError, "^later$"),
        ("kill -9 $$", TransientError, "SIGKILL"),
        ("kill -9 $PPID", TransientError, "SIGKILL"),
        ("kill -INT $$; sleep 9", HohonetError, "interrupted"),
        ("hohonet stage absent.json", HohonetError, "there is no plan"),
    ],
)
def test_each_failure_is_named_and_only_a_passing_one_is_transient(tmp_path, command, error, message):
    with pytest.raises(HohonetError, match=message) as caught:
        run(command, tmp_path)
    assert caught.type is error


def test_a_forced_stage_starts_warm_and_a_shells_line_does_not():
    assert OUR_COMMAND.fullmatch("hohonet stage data/a.json --forced-at 1799080000.123")
    assert not OUR_COMMAND.fullmatch("hohonet stage data/a.json --forced-at 1; ls")


@pytest.mark.slow
def test_five_thousand_stages_from_several_threads_all_succeed(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda number: run(f"echo {number}", tmp_path), range(5000)))
    assert outputs == [[str(number)] for number in range(5000)]
