"""Putting the outputs in order before DVC looks at them. No plan depends on any of this.

DVC overlooks three things: an output that no stage makes any more, a training that exists only as an output, and damage
to an output that is a hard link into its cache, which it would restore from there and call up to date.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from hohonet_pipeline.core.hashing import files_below
from hohonet_pipeline.core.places import RECORD, Places
from hohonet_pipeline.reports.privacy import unbind_outdated
from hohonet_pipeline.stages.store import Store

LAST_LOOK = Path(".dvc/tmp/hohonet.looked")
NOT_OUTPUTS = ("raw", "plan", "store")


def tidy_outputs(places: Places, experiments: Iterable[str], rows: Iterable[Path], tables: Mapping[str, str]) -> None:
    """Store the trainings that were pulled, and remove what renamed rows and moved tables left among others' inputs.

    `rows` are the folders of the rows' scores, and `tables` gives each table's report.
    """
    for key in experiments:  # before DVC deletes the outputs of any that is now stale
        Store(places.store(key)).take_in(places.trained(key)["models"], places.trained(key)["runs"])
    wanted = {*rows, *(places.part(report, key) for key, report in tables.items())}
    made = {*places.root.glob("scores/*/*/"), *(record.parent for record in places.root.glob(f"parts/*/*/{RECORD}"))}
    for folder in made - wanted:
        shutil.rmtree(folder)
    for log in set(places.root.glob("logged/*/*.json")) - {places.log(report, key) for key, report in tables.items()}:
        log.unlink()


def expose_damage() -> None:
    """Let DVC see the outputs that it would wrongly take to be as their stages left them."""
    _drop_damaged_from_cache()
    unbind_outdated()


def _drop_damaged_from_cache() -> None:
    """DVC then finds the output changed and its cache empty, and runs the stage again."""
    if not LAST_LOOK.parent.is_dir():
        return
    looked, locked = (path.stat().st_mtime_ns if path.exists() else 0 for path in (LAST_LOOK, Path("dvc.lock")))
    folders = [folder for folder in Path("data").glob("*/*") if not {folder.name, folder.parent.name} & {*NOT_OUTPUTS}]
    files = {path: os.lstat(path) for folder in folders for _, path in files_below(folder)}
    # After a stage's last write, DVC links the file, which is a later change, and then writes its lock file.
    written = [
        path
        for path, status in files.items()
        if status.st_nlink > 1 and looked < status.st_mtime_ns >= min(locked, status.st_ctime_ns)
    ]
    if written:
        _drop_those_unlike_their_names(written)
    LAST_LOOK.touch()


def _drop_those_unlike_their_names(paths: list[str]) -> None:
    from dvc.fs import localfs
    from dvc.repo import Repo
    from dvc_data.hashfile.hash import hash_file

    with Repo() as repo:
        cache, damaged = repo.cache.local, {}
        for path in map(Path, paths):
            _, content = hash_file(str(path.absolute()), localfs, "md5", repo.state)
            if not Path(cache.oid_to_path(content.value)).exists():
                damaged[path.stat().st_ino] = path
        for stored in map(Path, map(cache.oid_to_path, list(cache.all()) if damaged else ())):
            if (found := damaged.get(stored.stat().st_ino)) and stored.samefile(found):
                stored.unlink()
                print(f"{found} was changed after it was made, so its stage runs again.", file=sys.stderr)
