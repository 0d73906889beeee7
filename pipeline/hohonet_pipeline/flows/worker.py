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
from multiprocessing.connection import Connection
from pathlib import Path

from hohonet.errors import HohonetError, TransientError
from hohonet.parallel import end_with_parent, limit_threads
from hohonet_pipeline.flows.jobs import Job
from hohonet_pipeline.orphans import kill_family
from hohonet_pipeline.process import TRY_AGAIN

LINES_OF_AN_ERROR = 12
OUR_COMMAND = re.compile(r"hohonet (resolve|stage [\w./-]+( --forced-at \d+(\.\d+)?)?)")


def execute(job: Job, root: Path, environment: dict[str, str], on_line: Callable[[str], None]) -> None:
    """`environment` has `HOHONET_CORES`, and is laid over this process's."""
    for output in job.outputs:  # a first try may have left a part of them
        _remove(root / output)
    # Neither CUDA nor macOS's libraries survive a fork.
    forks = sys.platform == "linux" and not (os.environ | environment).get("CUDA_VISIBLE_DEVICES")
    context = multiprocessing.get_context("forkserver") if forks else multiprocessing.get_context("spawn")
    context.set_forkserver_preload(["hohonet_pipeline.flows.libraries"])
    reader, writer = context.Pipe(duplex=False)
    environment = environment | {"DVC_ROOT": str(root), "DVC_STAGE": job.name}
    process = context.Process(target=_work, args=(job.commands, root / job.folder, environment, writer))
    with writer:
        process.start()
    last: deque[str] = deque(maxlen=LINES_OF_AN_ERROR)
    with reader, open(reader.fileno(), errors="replace", closefd=False) as output_lines:
        for line in filter(None, map(str.rstrip, output_lines)):
            last.append(line)
            on_line(line)
    process.join()
    status = process.exitcode or 0
    if status < 0:
        raise TransientError(f"its process was ended by {signal.Signals(-status).name}, perhaps for want of memory")
    if status:
        text = "\n".join(last)
        message = ("\n" + text).rpartition("\nError: ")[2].strip() or f"it ended with status {status}"
        raise (TransientError if status == TRY_AGAIN else HohonetError)(message)


def kill_workers() -> None:
    for worker in multiprocessing.active_children():
        kill_family(worker.pid)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _work(commands: Sequence[str], folder: Path, environment: dict[str, str], output: Connection) -> None:
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
    sys.stdout = sys.stderr = open(1, "w", buffering=1, closefd=False)  # noqa: SIM115 (for the process's life)
    output.close()
    end_with_parent(end=kill_family)
    os.chdir(folder)
    os.environ |= environment
    limit_threads(int(environment["HOHONET_CORES"]))
    if len(commands) == 1 and OUR_COMMAND.fullmatch(commands[0]):
        _run_here(commands[0])
    else:
        _run_in_shells(commands)


def _run_here(command: str) -> None:
    from hohonet_pipeline.cli import main

    program, *arguments = command.split()
    sys.argv = [str(Path(sys.executable).with_name(program)), *arguments]
    main()


def _run_in_shells(commands: Sequence[str]) -> None:
    """As DVC does: each in a new shell of the user's kind, until one fails."""
    for command in commands:
        if status := subprocess.call(command, shell=True, executable=os.environ.get("SHELL") or None):
            sys.exit(status)
