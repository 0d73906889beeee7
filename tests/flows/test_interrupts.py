"""Ctrl+C on a terminal."""

import sys
import time

import pytest

from terminal import Terminal
from workspace import Workspace, wait_until

# The second stage lets go of a program that ignores Ctrl+C, and works until it is allowed to end.
GRAPH = """
stages:
  first:
    cmd: echo again >> attempts; touch first
    outs: [{first: {cache: false}}]
  second:
    cmd: test -f allowed || { (sleep 600 &); touch began; sleep 600; }; touch second
    deps: [first]
    outs: [second]
"""
STUBBORN = """
import subprocess, time
from hohonet_pipeline.flows.interrupts import stopping_on_ctrl_c
with stopping_on_ctrl_c():
    subprocess.Popen("trap '' INT; echo ready; sleep 600", shell=True)
    while True:
        try:
            time.sleep(600)
        except KeyboardInterrupt:
            pass
"""
POOL = """
import time
from hohonet.parallel import run_jobs
from hohonet_pipeline.flows.interrupts import INTERRUPTED
try:
    for _ in run_jobs(time.sleep, [0, 600, 600, 600], "Sleeping", 2):
        print("ready")
except KeyboardInterrupt:
    raise SystemExit(INTERRUPTED)
"""


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path, "demo")


def assert_stops(terminal, presses):
    assert terminal.interrupt(presses) < 5
    assert terminal.status == 130
    assert "Traceback" not in terminal.text


def test_a_run_stops_and_the_next_goes_on_from_what_had_finished(workspace):
    (workspace.folder / "dvc.yaml").write_text(GRAPH)
    with Terminal(workspace, "hohonet", "run") as terminal:
        wait_until(lambda: (workspace.folder / "began").exists() or terminal.status is not None)
        assert_stops(terminal, presses=2)
    (workspace.folder / "allowed").touch()
    assert workspace.repro() == {"second"}
    assert (workspace.folder / "attempts").read_text() == "again\n"


@pytest.mark.slow
@pytest.mark.parametrize("program", [STUBBORN, POOL], ids=["swallowed", "pool"])
def test_neither_a_swallowed_interrupt_nor_a_pool_of_workers_holds_the_end_up(workspace, program):
    with Terminal(workspace, sys.executable, "-c", program) as terminal:
        wait_until(lambda: "ready" in terminal.text or terminal.status is not None)
        time.sleep(0.2)
        assert_stops(terminal, presses=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "signs"),
    [
        (["run"], ["resolve done", "prepare@homes done", "train@", "table@depth done"]),
        (["nightly", "--accept", "--experiment", "first"], ["data"]),
    ],
    ids=["run", "nightly"],
)
def test_a_study_may_be_stopped_at_any_moment(workspace, command, signs):
    """First while the libraries load and Prefect's server starts, then after each of these lines."""
    workspace.shrink(steps=60)
    moments = [("", seconds) for seconds in (1.5, 3, 6, 10)] + [(sign, 0.3) for sign in signs]
    for number, (sign, seconds) in enumerate(moments):
        with Terminal(workspace, "hohonet", *command) as terminal:
            wait_until(lambda: sign in terminal.text or terminal.status is not None)  # noqa: B023
            time.sleep(seconds)
            assert_stops(terminal, presses=1 + number % 2)
    output = workspace.run("hohonet", *command).stdout
    assert "damaged" not in output
    assert "Attempt" not in output
