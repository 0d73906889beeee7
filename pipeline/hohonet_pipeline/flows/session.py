"""What every command that runs stages does around them: one run at a time, and mending what a killed one left.

DVC rewrites two of its files in place, and refuses to run once a kill or a full disk has cut either short.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from ruamel.yaml import YAML, YAMLError
from voluptuous import Invalid

from hohonet.errors import HohonetError
from hohonet.files import exclusive, write_bytes
from hohonet_pipeline.core.orphans import is_alive
from hohonet_pipeline.core.process import FULL_DISK_ADVICE
from hohonet_pipeline.core.workspace import is_workspace, link_code, require_current_graph
from hohonet_pipeline.core.yaml_text import require_sound_yaml
from hohonet_pipeline.resolve.housekeeping import expose_damage
from hohonet_pipeline.tracking.publishing import publish_kept

LOCK_FILE = Path("dvc.lock")
SCRATCH = Path(".dvc/tmp")
PATH_LOCKS = SCRATCH / "rwlock"
SPARE = SCRATCH / "dvc.lock.spare"  # exists only while a run is unfinished
DAMAGED = SCRATCH / "dvc.lock.damaged"
LEAST_FREE_BYTES = 20e6


@contextmanager
def sole_run() -> Iterator[None]:
    require_pipeline()
    require_free_disk()
    with exclusive(SCRATCH / "hohonet.lock", "the pipeline is already running in this folder"):
        _clear_path_locks()
        _mend_lock_file()
        keep_spare()
        try:
            yield
        except BaseException:
            _mend_lock_file()
            raise
        finally:
            SPARE.unlink(missing_ok=True)


def require_pipeline() -> None:
    if not (Path("dvc.yaml").is_file() and SCRATCH.parent.is_dir()):
        raise HohonetError("there is no pipeline here; run this in its folder, or make one with `hohonet init DIR`")


def require_free_disk() -> None:
    if shutil.disk_usage(".").free < LEAST_FREE_BYTES:
        raise HohonetError(f"the disk is full. {FULL_DISK_ADVICE}")


def keep_spare() -> None:
    if LOCK_FILE.exists():
        write_bytes(SPARE, LOCK_FILE.read_bytes(), durable=True)


def _clear_path_locks() -> None:
    """Plain `dvc repro` holds only these while a stage runs."""
    try:
        locks, written = json.loads(PATH_LOCKS.read_bytes()), PATH_LOCKS.stat().st_mtime
    except (FileNotFoundError, ValueError):
        locks, written = {}, 0.0
    holders = [*locks.get("write", {}).values(), *(one for many in locks.get("read", {}).values() for one in many)]
    for pid in {holder["pid"] for holder in holders}:
        # After a restart another program may have that number.
        if psutil.pid_exists(pid) and is_alive(process := psutil.Process(pid)) and process.create_time() < written + 1:
            raise HohonetError(f"DVC is already running in this folder, as process {pid}; wait for it or end it")
    PATH_LOCKS.unlink(missing_ok=True)


def _mend_lock_file() -> None:
    """Go back to the last whole one. DVC's run cache restores the stages that finished since."""
    if not LOCK_FILE.exists():
        return
    content, stages = LOCK_FILE.read_bytes(), _stages_in(LOCK_FILE)
    if b"\n<<<<<<< " in content:
        raise HohonetError(f"{LOCK_FILE} has a merge conflict; resolve it first")
    # A cut between two lines can leave valid YAML.
    if stages and not (SPARE.exists() and stages < _stages_in(SPARE)):
        return
    committed = subprocess.run(["git", "show", f"HEAD:./{LOCK_FILE}"], capture_output=True).stdout
    if stages and content == committed:  # another commit was checked out since
        return
    LOCK_FILE.replace(DAMAGED)
    if SPARE.exists():
        SPARE.replace(LOCK_FILE)
    elif committed:
        write_bytes(LOCK_FILE, committed)
    print(f"{LOCK_FILE} was damaged, and is now {DAMAGED}. DVC's run cache has what finished.", file=sys.stderr)


def _stages_in(path: Path) -> set[str]:
    try:
        return set(COMPILED_LOCKFILE_SCHEMA(YAML(typ="safe").load(path)).get("stages", ()))
    except (YAMLError, Invalid):
        return set()


@contextmanager
def pipeline_session(publish: bool = True) -> Iterator[None]:
    """Lock the workspace and mend what a killed run left. After a success, and with `publish`, call `log_kept_runs`."""
    with sole_run():
        require_sound_yaml(Path("params.yaml"))
        if is_workspace(Path()):
            link_code(Path())
            require_current_graph(Path())
        expose_damage()
        yield
        if publish:
            log_kept_runs()


def log_kept_runs() -> None:
    """Log the runs that were kept while MLflow could not be reached. If it still cannot be, say so."""
    try:
        publish_kept()
    except HohonetError as error:
        print(error, file=sys.stderr)


def point_to(pages: Iterable[Path]) -> None:
    """Print where each of the pages is, if it exists."""
    for page in filter(Path.is_file, pages):
        print(f"See {page}")
