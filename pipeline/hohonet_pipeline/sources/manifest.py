"""A small description of a dataset's content, which stands for the raw data in DVC."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet.files import check_version, sha256, write_text
from hohonet.progress import track
from hohonet_pipeline.core.hashing import file_stamp

FORMAT_VERSION = 1
THREADS = 4
BATCH = 32
# Preparation names such a file among its rejects, so one of them need not stop the manifest.
UNREADABLE = "unreadable"


def describe(source: Source, memo: Path | None) -> dict[str, Any]:
    """File count, bytes and SHA-256, overall and per top-level folder. It holds no path above the source's root.

    `memo` is a file that remembers each hash for as long as the stamp of the file that it was read from stays.
    """
    hashes = _hash_files(source.files, memo)
    groups = defaultdict(list)
    for file in source.files:
        groups[file.name.partition("/")[0] if "/" in file.name else "."].append(file)
    summaries = {name: _summary(groups[name], hashes) for name in sorted(groups)}
    return {"format_version": FORMAT_VERSION, **_summary(source.files, hashes), "groups": summaries}


def read_manifest(path: Path) -> dict[str, Any]:
    """Empty if there is none, or a placeholder."""
    manifest: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
    if manifest:
        check_version(manifest, FORMAT_VERSION, path)
    return manifest


def verify(source: Source, manifest: dict[str, Any], memo: Path | None) -> None:
    """Refuse data that is not what `manifest` describes. DVC restores a manifest even when its data is gone."""
    found = describe(source, memo)
    if found["sha256"] == manifest["sha256"]:
        return
    then, now = manifest["groups"], found["groups"]
    changes = [
        f"{'the top folder' if name == '.' else name} "
        + ("is gone" if name not in now else "is new" if name not in then else "has changed")
        for name in sorted(then.keys() | now.keys())
        if then.get(name) != now.get(name)
    ]
    listed = ", ".join(changes[:3]) + (f" and {len(changes) - 3} more" if len(changes) > 3 else "")
    raise HohonetError(
        f"the data in {source.root} is not what its manifest describes: {listed}. "
        "Run `dvc repro` again, or if that does not help, `dvc repro --force --single-item source@DATASET`"
    )


def _summary(files: Sequence[SourceFile], hashes: dict[SourceFile, str]) -> dict[str, Any]:
    listing = json.dumps(sorted((file.name, hashes[file]) for file in files))
    size = sum(file.size for file in files)
    return {"files": len(files), "bytes": size, "sha256": hashlib.sha256(listing.encode()).hexdigest()}


def _hash_files(files: Sequence[SourceFile], memo: Path | None) -> dict[SourceFile, str]:
    known: dict[str, dict[str, str]] = {}
    if memo:
        with suppress(FileNotFoundError, ValueError):
            known = json.loads(memo.read_bytes())
    stamp_of = cache(_stamp)  # an archive holds many files
    stamps = {file: stamp_of(file.container) for file in files}
    remembered = {file: known.get(stamps[file], {}).get(file.name) for file in files}
    hashes = {file: value for file, value in remembered.items() if value}
    pending = [file for file in files if file not in hashes]
    batches = [pending[start : start + BATCH] for start in range(0, len(pending), BATCH)]
    pool = ThreadPoolExecutor(THREADS)
    try:
        for batch in track(pool.map(_hash_batch, batches), "Hashing the raw data", len(batches)):
            hashes |= batch
    finally:
        pool.shutdown(cancel_futures=True)
        if memo and pending:
            for file, value in hashes.items():
                if value != UNREADABLE:
                    known.setdefault(stamps[file], {})[file.name] = value
            write_text(memo, json.dumps(known))
    return hashes


def _stamp(path: str) -> str:
    try:
        return file_stamp(path)
    except OSError as error:
        raise HohonetError(f"{path} cannot be read: {error.strerror}") from None


def _hash_batch(files: Sequence[SourceFile]) -> dict[SourceFile, str]:
    hashes = dict.fromkeys(files, UNREADABLE)
    for file in files:
        with suppress(HohonetError, OSError):
            hashes[file] = _hash(file)
    return hashes


def _hash(file: SourceFile) -> str:
    return sha256(Path(file.container)) if file.is_loose else hashlib.sha256(file.read_bytes()).hexdigest()
