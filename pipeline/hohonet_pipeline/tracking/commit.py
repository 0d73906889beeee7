"""The git commit that a run is recorded under, and whether the run's code and settings were that commit's."""

import os
import subprocess
from pathlib import Path, PurePosixPath

from hohonet.plugins import OWN

# The pipeline itself rewrites these, wherever they lie.
BOOKS = ("dvc.lock", ".gitignore")
# Of the files that git does not know yet, these can decide a result. A log or a note cannot.
CODE_SUFFIXES, SETTINGS, CODE_FOLDERS = (".py", ".so"), ("params.yaml", "dvc.yaml"), {OWN, "hohonet", "pipeline"}


def current_commit() -> str:
    """With `-dirty` after it if anything but the pipeline's own outputs has changed since; `none` outside git."""
    try:
        top, commit = _git("rev-parse", "--show-toplevel", "HEAD").splitlines()
        changes = _git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all").split("\0")[:-1]
    except (OSError, subprocess.CalledProcessError):
        return "none"
    return commit + "-dirty" * any(_matters(Path(top), change[:2], change[3:]) for change in changes)


def _matters(top: Path, status: str, name: str) -> bool:
    path = PurePosixPath(name)
    in_project = {folder.name for folder in path.parents if (top / folder.parent / "dvc.yaml").is_file()}
    if path.name in BOOKS or "reports" in in_project:
        return False
    if status != "??" or name.endswith("/"):  # git lists a repository within this one as a folder
        return True
    return path.suffix in CODE_SUFFIXES or path.name in SETTINGS or bool(in_project & CODE_FOLDERS)


def _git(*arguments: str) -> str:
    """Stages ask side by side, so none may take the index's lock."""
    return os.fsdecode(
        subprocess.run(["git", "--no-optional-locks", *arguments], capture_output=True, check=True).stdout
    )
