"""Runs that MLflow has not taken yet: a folder each, with their files, since DVC may replace the originals."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from hohonet.files import check_version, digest, share, write_json
from hohonet_pipeline.tracking.runs import STORE, Entry, Run, files_in, make_store

FORMAT_VERSION = 1
KEPT = STORE / "kept"
RECORD, CHECKPOINT = "run.json", "model.safetensors"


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
