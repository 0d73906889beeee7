"""What the user's own code opens and imports while a stage runs.

Planning finds the files that code names. One whose name is computed shows only here: it is noted in the workspace, and
is part of the stage's plan from then on.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet.formats import check_version
from hohonet_pipeline.code_files import PACKAGES, is_library, is_users, may_be_read, name_of, path_of
from hohonet_pipeline.content_hash import ABSENT, content_hash
from hohonet_pipeline.sources.settings import read_sources

FORMAT_VERSION = 1
NOTES = Path(plugins.OWN, "files_read")
MIXED = "mixed"  # in place of the hash of a file that was read both before and after a change
_OURS = tuple(f"{folder}{os.sep}" for folder in PACKAGES.values())
_listeners: list["_Listener"] = []


@contextmanager
def watching(stage: str, planned: dict[str, str]) -> Iterator[None]:
    """Listen while a stage, such as `train/hc`, runs. `planned` is its plan's code; ours alone needs no listener."""
    if any(map(is_users, planned)):
        _listeners.append(listener := _Listener(stage, planned))
        sys.addaudithook(listener.hear)
    try:
        yield
    finally:
        _listeners.clear()  # Python cannot remove a hook, so it falls silent


def code_run(planned: dict[str, str]) -> dict[str, str]:
    """The hashes of the stage's code as it was really run so far. The next plan will name the same files."""
    return _listeners[-1].code() if _listeners else planned


def is_watching() -> bool:
    return bool(_listeners)


def opened() -> set[str]:
    """The files that the user's code has read in this stage so far."""
    return set(_listeners[-1].read) if _listeners else set()


def noted(stage: str) -> set[str]:
    """The files that the user's code has read in any run of this stage, under whatever settings, seed or profile."""
    return _note(stage)[0]


class _Listener:
    def __init__(self, stage: str, planned: dict[str, str]) -> None:
        self.stage, self.planned = stage, planned
        self.read: dict[str, str] = {}  # each file's hash when it was opened
        self.written: set[str] = set()
        self.listed: set[Path] = set()  # folders in which a new file would be read too
        self.datasets = [settings.folder(Path(), name).resolve() for name, settings in read_sources(Path()).items()]

    def code(self) -> dict[str, str]:
        written = {name for name in self.written if path_of(name).is_file()}
        read = {name: value for name, value in self.read.items() if name not in self.written}
        for listing in self._listings(read) - self._listings(self.written):
            read[name_of(listing)] = self.read.setdefault(name_of(listing), content_hash(listing))
        if written or read.keys() - self.planned.keys():
            _add_to_note(self.stage, read.keys() - self.planned.keys(), written)
        # Code that is not Python can open a file unheard.
        data = {name: content_hash(path_of(name)) for name in self.planned if is_users(name) and name[-3:] != ".py"}
        return {name: value for name, value in sorted((self.planned | data | read).items()) if name not in written}

    def _listings(self, names: Iterable[str]) -> set[Path]:
        """Such as `tables/*.json`, for each kind of file among these that lies in a listed folder."""
        paths = (path_of(name) for name in names)
        return {path.with_stem("*") for path in paths if path.suffix and path.parent.resolve() in self.listed}

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("exec", "open", "os.listdir", "os.scandir") or self not in _listeners:
            return
        if event == "exec":
            self._saw(getattr(arguments[0], "co_filename", "<text>"), writes=False)
        elif isinstance(arguments[0], int):
            return
        elif event == "open" and _is_users_doing(sys._getframe(1)):
            self._saw(os.fsdecode(arguments[0]), writes=bool(arguments[2] & (os.O_WRONLY | os.O_CREAT)))
        elif event != "open" and _is_users_listing(sys._getframe(1)):
            self.listed.add(Path(os.fsdecode(arguments[0] or ".")).resolve())

    def _saw(self, file: str, writes: bool) -> None:
        if is_library(file) or file.startswith(_OURS) or not may_be_read(path := Path(file)):
            return
        if writes:
            self.written.add(name_of(path))
        elif not any(map(path.resolve().is_relative_to, self.datasets)) and (found := content_hash(path)) != ABSENT:
            name = name_of(path)
            self.read[name] = found if self.read.get(name, found) == found else MIXED


def with_noted(stage: str, code: dict[str, str]) -> dict[str, str]:
    """`code`, with the files that this stage was seen to read, and without those that it was seen to write."""
    if not any(map(is_users, code)):
        return code
    read, written = _note(stage)
    files = {name: content_hash(path_of(name)) for name in read} | code
    return {name: value for name, value in sorted(files.items()) if name not in written}


def _is_users_doing(frame: FrameType | None) -> bool:
    """Whether the nearest caller outside the installed libraries is the user's code, and not ours."""
    while frame and is_library(frame.f_code.co_filename) and not frame.f_code.co_filename.startswith(_OURS):
        frame = frame.f_back
    return bool(frame and not frame.f_code.co_filename.startswith(_OURS))


def _is_users_listing(frame: FrameType | None) -> bool:
    """Whether the user's code itself lists a folder. Imports and libraries list all of Python's path."""
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("os", "glob", "pathlib"):
        frame = frame.f_back
    return bool(frame and not is_library(file := frame.f_code.co_filename) and not file.startswith(_OURS))


def _note(stage: str) -> tuple[set[str], set[str]]:
    if not (path := NOTES / f"{stage}.json").is_file():
        return set(), set()
    try:
        note = json.loads(path.read_bytes())
        check_version(note, FORMAT_VERSION, path)
        return set(note["read"]), set(note["written"])
    except (ValueError, KeyError, TypeError):
        raise HohonetError(f"{path} is damaged; restore it from git") from None


def _add_to_note(stage: str, read: set[str], written: set[str]) -> None:
    old = _note(stage)
    if (new := (old[0] | read, old[1] | written)) != old:
        path = NOTES / f"{stage}.json"
        write_json(path, {"format_version": FORMAT_VERSION, "read": sorted(new[0]), "written": sorted(new[1])})
        print(f"The files that your code opened are noted in {path}; commit it with that code.")
