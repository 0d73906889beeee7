"""Logging runs to MLflow, and keeping those that it has not taken yet, a folder each, until it does.

Logging is repeatable and may happen any time later, so a server that is down costs no training and no table. A kept run
holds its own files, since DVC may replace the originals.
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from hohonet.errors import HohonetError
from hohonet.files import check_version, digest, sha256, share, write_json
from hohonet_pipeline.tracking.runs import CHECKPOINT, STORE, Entry, Run, files_in, make_store
from hohonet_pipeline.tracking.tracker import Logged, Tracker

FORMAT_VERSION = 1
KEPT = STORE / "kept"
RECORD = "run.json"
SECONDS_BETWEEN_UPDATES = 120
LONGEST_PAUSE = 1800


def keep(entry: Entry) -> None:
    """Its folder appears whole, and once, however many processes keep the same run."""
    make_store()
    KEPT.mkdir(exist_ok=True)
    place = KEPT / digest([entry.run.key, entry.sha256])
    with TemporaryDirectory(dir=KEPT) as temporary:
        folder = Path(temporary, "run")
        for name, path in entry.artifacts.items():
            share(path, folder / "artifacts" / name)
        if entry.checkpoint:
            share(entry.checkpoint, folder / CHECKPOINT)
        record = {"format_version": FORMAT_VERSION, "kept": time.time(), "run": vars(entry.run)}
        write_json(folder / RECORD, record | {"sha256": entry.sha256, "links": entry.links}, durable=True)
        try:
            folder.rename(place)
        except OSError:
            if not place.exists():
                raise


def count_kept() -> int:
    return len(list(KEPT.glob(f"*/{RECORD}")))


def kept_entries() -> Iterator[tuple[Path, Entry]]:
    """Oldest first, so that a run comes after those that it names."""
    records = {}
    for path in KEPT.glob(f"*/{RECORD}"):
        try:
            records[path.parent] = json.loads(path.read_bytes())
        except ValueError:
            print(f"{path} is damaged, so its run cannot be logged; delete its folder.", file=sys.stderr)
        else:
            check_version(records[path.parent], FORMAT_VERSION, path)
    for folder, record in sorted(records.items(), key=lambda item: item[1]["kept"]):
        artifacts, checkpoint = files_in(folder / "artifacts"), next(folder.glob(CHECKPOINT), None)
        yield folder, Entry(Run(**record["run"]), artifacts, checkpoint, record["sha256"], record["links"])


def forget(folder: Path) -> None:
    with TemporaryDirectory(dir=KEPT) as temporary:
        folder.rename(Path(temporary, "run"))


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
