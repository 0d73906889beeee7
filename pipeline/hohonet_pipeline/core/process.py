"""How every process of ours starts, and how it ends when something goes wrong."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dotenv import dotenv_values

from hohonet.errors import HohonetError, TransientError
from hohonet.parallel import heed_cpu_quota

QUIET = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own seven retries would hold a training up for four minutes at every update.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
}
TRY_AGAIN = 75  # EX_TEMPFAIL
FULL_DISK_ADVICE = "Free some space and run this again; finished work is kept"


def real_workspace() -> Path:
    """The current folder; or, under `dvc exp run --queue` or `--temp`, the workspace of which it is a passing copy.

    DVC deletes that copy, and gives it none of the files that git ignores. So what must last is kept here.
    """
    root = Path(os.environ.get("DVC_ROOT", "")) if "DVC_EXP_BASELINE_REV" in os.environ else Path()
    return Path() if root.resolve() == Path.cwd() else root


def saved_variables(workspace: Path) -> dict[str, str]:
    """Those in its `.env`."""
    try:
        saved = dotenv_values(workspace / ".env", encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise HohonetError(".env is not UTF-8 text; save it as UTF-8") from None
    return {name: value for name, value in saved.items() if value is not None}


def set_up() -> None:
    with plain_errors():
        saved = saved_variables(real_workspace())
    for name, value in (QUIET | saved).items():
        os.environ.setdefault(name, value)
    heed_cpu_quota()
    if Path("hohonet_plugins").is_dir():
        sys.path.append(str(Path.cwd()))  # last, so that the workspace's other folders hide no library
    # Importing torch makes a million objects that never die. Searching them for cycles, over and over and once more
    # on exit, is a fifth of a small stage's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with a message, and no traceback, for what users can mend."""
    try:
        yield
    except HohonetError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(TRY_AGAIN if isinstance(error, TransientError) else 1)
    except OSError as error:
        if error.errno is None:
            raise
        advice = f". {FULL_DISK_ADVICE}" if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        sys.exit(f"Error: {error.strerror}{f': {error.filename}' if error.filename else ''}{advice}")
