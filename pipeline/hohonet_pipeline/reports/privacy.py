"""Where a report goes that is made from real data, which is under its dataset's terms and is never offered to git."""

import shutil
import subprocess
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet.files import digest, sha256, write_text
from hohonet.git_ignore import FILE, HEADING
from hohonet_pipeline.core.hashing import files_below

# The one report that a workspace's .gitignore lets through.
SHARED = Path("reports/demo")
# In a shared report, the digest of the whole one that was written with it.
COMPANION = "whole-report.txt"


def is_shared(report: Path) -> bool:
    """Whether git takes this folder. No rule can hide a change to a file that it already tracks."""
    if report == SHARED:
        return True
    try:
        return bool(subprocess.run(["git", "ls-files", "--", report], capture_output=True).stdout)
    except FileNotFoundError:  # DVC can work without git
        return False


def private_place(report: Path) -> Path:
    """For the whole of a shared report. A suffix cannot hold a dot, so no other report has this name."""
    return report.with_name(f"{report.name}.private")


def whole_place(report: Path) -> Path:
    """Where all of a written report is: in itself, or in its private place."""
    return private_place(report) if (report / COMPANION).is_file() else report


def clear(private: Path, *, needed: bool) -> None:
    """Remove the last run's, which is known by its .gitignore. DVC does this only for the report itself."""
    rules = private / FILE
    if rules.is_file() and HEADING in rules.read_text(encoding="utf-8", errors="replace"):
        shutil.rmtree(private)
    elif needed and private.exists():
        raise HohonetError(f"the report would go to {private}, which hohonet did not write; move that away")


def bind(report: Path) -> None:
    """Note in a shared report which whole one goes with it."""
    write_text(report / COMPANION, _digest(private_place(report)))


def unbind_outdated() -> None:
    """Make a shared report stale if its whole one is absent or from another run. DVC watches only the shared one."""
    for note in Path("reports").glob(f"*/{COMPANION}"):
        if note.read_text(encoding="utf-8") != _digest(private_place(note.parent)):
            note.unlink()


def _digest(folder: Path) -> str:
    return digest([(name, sha256(Path(path))) for name, path in files_below(folder)])
