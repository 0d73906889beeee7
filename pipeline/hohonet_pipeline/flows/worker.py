"""Running one job in a process of its own, as under DVC, but without the seconds of imports."""

import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from hohonet.errors import HohonetError, TransientError
from hohonet.parallel import ctrl_c, end_with_parent, limit_threads
from hohonet_pipeline.core.orphans import kill_family
from hohonet_pipeline.core.process import TRY_AGAIN, plain_errors, set_up
from hohonet_pipeline.flows.jobs import Job

LINES_OF_AN_ERROR = 12
LOST = 255  # the exit status that `multiprocessing` gives when it could not read the true one
FORK_SERVER = "multiprocessing.forkserver"  # in its command line
STARTED_BY = "STARTED_BY_HOHONET"  # the variable that marks every program of a stage with the run's process id
OUR_COMMAND = re.compile(r"hohonet (resolve|stage (?P<plan>[\w./-]+)( --forced-at (?P<forced_at>\d+(\.\d+)?))?)")


def execute(job: Job, root: Path, environment: dict[str, str], on_line: Callable[[str], None]) -> None:
    """Run a job in a new process, give each line of its output to `on_line`, and raise if it fails.

    `environment` has `HOHONET_CORES`, and is laid over this process's.
    """
    for output in job.outputs:  # a first try may have left a part of them
        _remove(root / output)
    # Neither CUDA nor macOS's libraries survive a fork.
    forks = sys.platform == "linux" and not (os.environ | environment).get("CUDA_VISIBLE_DEVICES")
    context = multiprocessing.get_context("forkserver") if forks else multiprocessing.get_context("spawn")
    context.set_forkserver_preload(["hohonet_pipeline.flows.libraries"])
    reader, writer = context.Pipe(duplex=False)
    told, teller = context.Pipe(duplex=False)
    environment = environment | {"DVC_ROOT": str(root), "DVC_STAGE": job.name, STARTED_BY: str(os.getpid())}
    process = context.Process(target=_work, args=(job.commands, root / job.folder, environment, writer, teller))
    last: deque[str] = deque(maxlen=LINES_OF_AN_ERROR)
    with reader, told, teller, open(reader.fileno(), errors="replace", closefd=False) as output_lines:
        resource_tracker.ensure_running()  # left to `start`, this would unblock Ctrl+C again
        with writer, ctrl_c(heard=False):
            process.start()
        for line in filter(None, map(str.rstrip, output_lines)):
            last.append(line)
            on_line(line)
        process.join()
        # Not `exitcode`, unless the process was killed. It can be read only once, and `start` in any thread tries to
        # read every child's, which leaves `join` with 255 from a fork server and with None otherwise.
        status = told.recv() if told.poll() else None if process.exitcode == LOST else process.exitcode
    if status != 0:
        raise _failure(status, "\n".join(last))


def kill_workers() -> None:
    """Kill every worker, the fork server (it may be about to fork), and whatever a stage's shell has let go of."""
    for worker in multiprocessing.active_children():
        kill_family(worker.pid)
    for process in psutil.process_iter(["ppid", "cmdline", "environ"]):
        is_server = process.info["ppid"] == os.getpid() and FORK_SERVER in " ".join(process.info["cmdline"] or ())
        if is_server or (process.info["environ"] or {}).get(STARTED_BY) == str(os.getpid()):
            kill_family(process.pid)


def _failure(status: int | None, last_lines: str) -> HohonetError:
    if status == -signal.SIGINT:
        return HohonetError("it was interrupted")
    if status is None or status < 0:
        cause = signal.Signals(-status).name if status else "a signal"
        return TransientError(f"its process was ended by {cause}, perhaps for want of memory")
    message = ("\n" + last_lines).rpartition("\nError: ")[2].strip() or f"it ended with status {status}"
    return (TransientError if status == TRY_AGAIN else HohonetError)(message)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _work(
    commands: Sequence[str], folder: Path, environment: dict[str, str], output: Connection, teller: Connection
) -> None:
    """The worker's life. It sends its own exit status to `teller`."""
    status = 1
    try:
        _run(commands, folder, environment, output)
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise
    finally:
        teller.send(status)


def _run(commands: Sequence[str], folder: Path, environment: dict[str, str], output: Connection) -> None:
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
    sys.stdout = sys.stderr = open(1, "w", buffering=1, closefd=False)  # noqa: SIM115 (for the process's life)
    output.close()
    end_with_parent(end=kill_family)
    os.chdir(folder)
    os.environ |= environment
    limit_threads(int(environment["HOHONET_CORES"]))
    if len(commands) == 1 and (ours := OUR_COMMAND.fullmatch(commands[0])):
        _run_here(ours)
    else:
        _run_in_shells(commands)


def _run_here(command: re.Match[str]) -> None:
    """Do what `hohonet resolve` or `hohonet stage` does. Their code is loaded only now, so it is the code on disk."""
    program, *arguments = command[0].split()
    sys.argv = [str(Path(sys.executable).with_name(program)), *arguments]
    set_up()
    with plain_errors():
        if command["plan"]:
            from hohonet_pipeline.stages.runner import run_stage

            run_stage(Path(command["plan"]), float(command["forced_at"]) if command["forced_at"] else None)
        else:
            from hohonet_pipeline.resolve.remembering import resolve

            resolve()


def _run_in_shells(commands: Sequence[str]) -> None:
    """As DVC does: each in a new shell of the user's kind, until one fails."""
    # The user's programs hear Ctrl+C as ever. This process stays, so that they can be found through it.
    signal.signal(signal.SIGINT, lambda _number, _frame: None)
    with ctrl_c(heard=True):
        for command in commands:
            if status := subprocess.call(command, shell=True, executable=os.environ.get("SHELL") or None):
                sys.exit(status)
