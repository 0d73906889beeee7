"""MLflow, as stages see it. They describe their runs; publishing one is repeatable, and may happen any time later.

So a short stage never pays for importing MLflow, and a server that is down costs no training and no table. No result
depends on this module or on what it imports, so stages take all that they need of this package from here.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet.files import sha256
from hohonet_pipeline.tracking.commit import current_commit
from hohonet_pipeline.tracking.kept import KEPT, count_kept, forget, keep, kept_entries
from hohonet_pipeline.tracking.runs import PARENT, Entry, Run, files_in
from hohonet_pipeline.tracking.tracker import Logged, Tracker

__all__ = [
    "PARENT",
    "Entry",
    "LiveRun",
    "Logged",
    "Run",
    "Tracker",
    "current_commit",
    "files_in",
    "publish_all",
    "publish_kept",
    "publish_or_keep",
]

SECONDS_BETWEEN_UPDATES = 120
LONGEST_PAUSE = 1800


def publish_all(entries: Sequence[Entry]) -> dict[str, Logged]:
    """By key, the runs that MLflow took. The others are kept. An entry comes after those that it links to."""
    logged: list[Logged] = []
    try:
        if entries:
            tracker = Tracker()
            _catch_up(tracker)
            logged.extend(map(tracker.log, entries))
    except HohonetError as error:
        for entry in entries[len(logged) :]:
            keep(entry)
        print(f"Not logged: {error}. The runs wait in {KEPT} for the next stage or `hohonet publish`.", file=sys.stderr)
    return {entry.run.key: result for entry, result in zip(entries, logged, strict=False)}


def publish_or_keep(run: Run, checkpoint: Path | None = None) -> str | None:
    """The run's id, or None if MLflow cannot be reached: the run and its model are then kept, and logged later."""
    logged = publish_all([Entry(run, checkpoint=checkpoint, sha256=sha256(checkpoint) if checkpoint else None)])
    return logged[run.key].run_id if logged else None


def publish_kept() -> int:
    """Log the runs that were kept, and count them. With none, MLflow is not even imported."""
    if not (count := count_kept()):
        return 0
    try:
        if refusals := _catch_up(Tracker()):
            raise refusals[0]
    except HohonetError as error:
        raise HohonetError(f"{error}. Runs that still wait in {KEPT}: {count_kept()}") from None
    return count


def _catch_up(tracker: Tracker) -> list[HohonetError]:
    """A run that MLflow refuses stays, and holds no other up."""
    refusals = []
    with tracker.turn():
        for folder, entry in kept_entries():
            try:
                tracker.log(entry)
                forget(folder)
            except HohonetError as error:
                tracker.require_answer()
                refusals.append(error)
    return refusals


class LiveRun:
    """Shows a long training in MLflow while it goes on. Call it with each new point of the curve."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.updated, self.pause = time.monotonic(), SECONDS_BETWEEN_UPDATES
        self.is_long = False

    def __call__(self, point: dict[str, float]) -> None:
        self.run.curve.append(point)
        if time.monotonic() - self.updated > self.pause:
            self.is_long = True
            try:
                Tracker(patience=1).log(Entry(self.run))
                self.pause = SECONDS_BETWEEN_UPDATES
            except HohonetError as error:
                print(f"Not logged yet: {error}. Training goes on.", file=sys.stderr)
                self.pause = min(2 * self.pause, LONGEST_PAUSE)
            self.updated = time.monotonic()

    def finish(self) -> None:
        """A short training is left to its table's log stage, which publishes many for one import of MLflow."""
        if self.is_long:
            publish_or_keep(self.run)
