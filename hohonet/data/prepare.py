"""From a reader's samples to a cache: on every core, a shard at a time, continuing where it was killed.

A cache replaces its whole folder, so that folder may hold an earlier cache and no more.
"""

import hashlib
import json
import os
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hohonet import git_ignore, plugins
from hohonet.data import cache
from hohonet.data.class_lists import classes_of
from hohonet.data.picture_files import printable
from hohonet.data.reader import Reject, Remark, Sample, make_reader, sound_record
from hohonet.data.record import UNLABELLED
from hohonet.data.source import SYNTHETIC_MARKER, Source, Unread
from hohonet.errors import HohonetError
from hohonet.files import atomic, digest, exclusive, sha256, write_json
from hohonet.git_ignore import ignore_in_git
from hohonet.parallel import run_jobs

SHARDS = "shards"
OWN_NAMES = (SHARDS, cache.DESCRIPTION, cache.INDEX, f"{cache.REJECTS}.parquet", f"{cache.UNREAD}.parquet")
SHARD = re.compile(r"\d{5,}\.npz")

SHARD_SIZE = 16
MAX_DAMAGED_SHARE = 0.01
MAX_HEIGHT = 4096
INPUTS = "inputs"
SUMMARY_VERSION = 2

Summary = dict[str, Any]  # of a finished shard: its rows of the index, its rejects and its checksums


def check_destination(out: Path, source: Source) -> None:
    """Refuse a folder that overlaps the source, cannot be written in, or holds anything but an earlier cache."""
    root = source.root.resolve()
    if out.is_relative_to(root) or root.is_relative_to(out):
        raise HohonetError(f"the source {source.root} and the output {out} must not lie one inside the other")
    check_writable(out)
    check_writable(out.parent)  # the work is done beside it
    if foreign := next(_foreign(out), None):
        raise HohonetError(f"{out} holds files that are not a cache's ({foreign}); choose another folder")


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written in. Nothing is made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise HohonetError(f"{nearest} is a file; choose a new or empty folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise HohonetError(f"{nearest} cannot be written in; choose another folder")


def _foreign(out: Path) -> Iterator[str]:
    """The names in `out` that no earlier preparation wrote."""
    # A damaged description must not stop the data from being prepared again, but one alone may be anybody's.
    own = set(OWN_NAMES) if (out / cache.DESCRIPTION).is_file() and (out / cache.INDEX).is_file() else set()
    with suppress(HohonetError):
        own = {*OWN_NAMES, *(f"{name}.parquet" for name in cache.Cache(out).description["parts"])}
    with suppress(OSError):
        if (out / git_ignore.FILE).read_bytes().startswith(git_ignore.HEADING.encode()):
            own.add(git_ignore.FILE)
    yield from (path.name for path in sorted(out.glob("*")) if path.name not in own)
    yield from (f"{SHARDS}/{path.name}" for path in sorted(out.glob(f"{SHARDS}/*")) if not SHARD.fullmatch(path.name))


@dataclass(frozen=True)
class _Shard:
    path: Path
    dataset: str
    samples: Sequence[Sample]
    heights: Sequence[int]

    @property
    def summary(self) -> Path:
        """The file of its `Summary`. It is written last, and so marks the shard as done."""
        return self.path.with_suffix(".json")

    def is_whole(self) -> bool:
        """Whether it is done with no reject. One with a reject is tried again, since the cause may have passed."""
        return self.summary.exists() and not json.loads(self.summary.read_bytes())["rejects"]


def prepare(
    dataset: str,
    source: Source,
    out: Path,
    heights: Sequence[int] = (512,),
    *,
    options: dict[str, Any] | None = None,
    provenance: dict[str, Any] | None = None,
    check: Callable[[cache.Cache], object] | None = None,
    code: str = "",
    workers: int | None = None,
    keep_from_git: bool = True,
) -> cache.Cache:
    """Prepare `source` into `out`, which appears only when it is whole and `check` has not raised.

    `provenance` is kept in the cache's description. Unfinished work is reused only under the same `code` fingerprint.
    With `keep_from_git`, a cache of real data holds a .gitignore from its first file on.
    """
    heights = sorted(set(heights))
    if not heights or heights[0] < 2 or heights[-1] > MAX_HEIGHT:
        raise HohonetError(f"heights must be between 2 and {MAX_HEIGHT}, not {heights}")
    out = out.resolve()
    check_destination(out, source)
    reader = make_reader(dataset, options)
    found = [_storable(item) if isinstance(item, Sample) else item for item in reader.scan(source)]
    samples = [item for item in found if isinstance(item, Sample)]
    rejects = [item for item in found if isinstance(item, Reject)]
    rejected = {reject.id for reject in rejects}
    unread = [*(item for item in found if isinstance(item, Unread)), *source.unreached]
    unread = [item for item in unread if item.file not in rejected]
    if not samples:
        causes = [*(f": {item.id}: {item.cause}" for item in rejects), *(f": {i.file}: {i.cause}" for i in unread)]
        cause = causes[0] if rejects else f"{''.join(causes[:1])}. docs/datasets.md shows the expected files"
        raise HohonetError(f"found no usable {reader.title} panorama in {source.root}{cause}")
    if repeated := [name for name, count in Counter(sample.id for sample in samples).items() if count > 1]:
        raise HohonetError(f"{source.root} holds {repeated[0]} twice; point at one copy of the dataset")

    description = {"format_version": cache.FORMAT_VERSION, "dataset": dataset, "title": reader.title}
    description |= {"heights": heights, "options": reader.model_dump(mode="json")}
    description |= {"synthetic": (source.root / SYNTHETIC_MARKER).is_file(), "subset": None, **(provenance or {})}
    description |= {"drawn_split": True} if any(sample.drawn for sample in samples) else {}
    if type(reader).__module__.startswith(plugins.OWN):
        # A training that had to ask the plugin would count its files as its own code.
        description["house_family"] = reader.house_family
    if remarks := [printable(item.text) for item in found if isinstance(item, Remark)]:
        description["remarks"] = remarks
    # The root's own name may give the split, and a summary of an earlier release lacks what this one reads.
    identity = [str(source.root.absolute()), SUMMARY_VERSION]
    work = out.with_name(f".{out.name}.unfinished")
    with exclusive(lock := Path(f"{work}.lock"), f"another process is preparing {out}"), ExitStack() as ending:
        ending.callback(_remove_lock, lock)
        _keep_only_if_same(work, digest([description, code, _stamp(source), *identity]))
        ignore = partial(ignore_in_git, work) if keep_from_git and not description["synthetic"] else lambda _: None
        ignore([INPUTS, *OWN_NAMES])
        shards = [
            _Shard(work / f"shards/{number:05d}.npz", dataset, samples[start : start + SHARD_SIZE], heights)
            for number, start in enumerate(range(0, len(samples), SHARD_SIZE))
        ]
        pending = [shard for shard in shards if not shard.is_whole()]
        list(run_jobs(_write_shard, pending, f"Preparing {reader.title}", workers))
        summaries = [json.loads(shard.summary.read_bytes()) for shard in shards]
        parts = _write_index(work, summaries, rejects)
        _write_unread(work, unread)
        for name, table in reader.tables(source, pd.read_parquet(work / cache.INDEX)).items():
            ignore([f"{name}.parquet"])
            table.to_parquet(work / f"{name}.parquet", index=False)
            parts[name] = digest(sha256(work / f"{name}.parquet"))
        write_json(work / cache.DESCRIPTION, description | {"content": digest(parts), "parts": parts})
        _check_classes(cache.Cache(work), summaries)
        if check:
            check(cache.Cache(work))
        check_destination(out, source)  # again, since hours may have passed
        for scaffold in [work / INPUTS, *(shard.summary for shard in shards)]:
            scaffold.unlink()
        shutil.rmtree(out, ignore_errors=True)
        work.rename(out)
    return cache.Cache(out)


def _storable(sample: Sample) -> Sample | Reject:
    """A file's name may hold bytes that are not text, and no table can."""
    is_text = sample.id.encode(errors="ignore").decode() == sample.id
    return sample if is_text else Reject(sample.id, "its name is not UTF-8 text; rename it")


def _remove_lock(lock: Path) -> None:
    """Once the work has ended, so that git is not offered it. Windows does not let an open file go."""
    with suppress(OSError):
        lock.unlink()


def _stamp(source: Source) -> str:
    """Changes when any file does. It is hashed as it goes, since a dataset has hundreds of thousands of them."""
    stamp = hashlib.sha256()
    for path, _ in groupby(file.container for file in source.files):
        # Copying tools keep a file's time of modification, but none can keep the time of its last change.
        status = Path(path).stat()
        stamp.update(os.fsencode(f"{path}\0{status.st_size}\0{status.st_mtime_ns}\0{status.st_ctime_ns}\0"))
    return stamp.hexdigest()


def _keep_only_if_same(work: Path, inputs: str) -> None:
    marker = work / INPUTS
    if not marker.exists() or marker.read_text() != inputs:
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        marker.write_text(inputs)


def _reject_row(reject: Reject) -> dict[str, Any]:
    return {"id": printable(reject.id), "cause": printable(reject.cause), "by_rule": reject.by_rule}


def _write_shard(shard: _Shard) -> None:
    rows, rejects, last_classes = [], [], {}
    with atomic(shard.path, durable=True) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for slot, sample in enumerate(shard.samples):
            try:
                record = sound_record(sample.load(max(shard.heights)))
            except HohonetError as error:
                rejects.append(_reject_row(Reject(sample.id, str(error))))
                continue
            cache.store(archive, slot, record, shard.heights)
            if record.semantic is not None:
                last_classes[record.id] = int(record.semantic.max(initial=0, where=record.semantic != UNLABELLED))
            rows.append(cache.index_row(record, shard.dataset, f"shards/{shard.path.name}", slot))
        pixels = {height: cache.checksums(archive, height) for height in shard.heights}
    summary = {"rows": rows, "rejects": rejects, "pixels": pixels, "last_classes": last_classes}
    write_json(shard.summary, summary, durable=True)


def _write_index(work: Path, summaries: Sequence[Summary], found_by_scan: Sequence[Reject]) -> dict[str, str]:
    """Write the index and the rejects. Returns a digest of the index, and of the pixels at each height."""
    for leftover in work.glob("shards/.tmp*"):
        leftover.unlink()
    rows = [row for summary in summaries for row in summary["rows"]]
    left_out = [*map(_reject_row, found_by_scan), *(reject for summary in summaries for reject in summary["rejects"])]
    rejects = pd.DataFrame(left_out, columns=["id", "cause", "by_rule"]).astype({"by_rule": bool})
    rejects.to_parquet(work / "rejects.parquet", index=False)
    damaged = rejects[~rejects["by_rule"]]
    if len(damaged) > MAX_DAMAGED_SHARE * (len(rows) + len(damaged)):
        listed = "".join(f"\n  {reject.id}: {reject.cause}" for reject in damaged.head(5).itertuples())
        raise HohonetError(
            f"{len(damaged)} of {len(rows) + len(damaged)} panoramas are damaged, more than {MAX_DAMAGED_SHARE:.0%}:"
            f"{listed}\nAll are listed in {work / 'rejects.parquet'}"
        )
    pq.write_table(pa.Table.from_pylist(rows, cache.SCHEMA), work / cache.INDEX)
    pixels = {height: [summary["pixels"][height] for summary in summaries] for height in summaries[0]["pixels"]}
    return {name: digest(content) for name, content in {"index": rows, **pixels}.items()}


def _write_unread(work: Path, unread: Sequence[Unread]) -> None:
    if unread:
        table = pd.DataFrame(
            [(printable(item.file), printable(item.cause)) for item in unread], columns=["file", "cause"]
        )
        table.to_parquet(work / f"{cache.UNREAD}.parquet", index=False)


def _check_classes(prepared: cache.Cache, summaries: Sequence[Summary]) -> None:
    """A reader gives its list of classes last, so only now can its label maps be held against it."""
    count = len(classes_of(prepared))
    for summary in summaries:
        for name, last in summary["last_classes"].items():
            if last >= count:
                raise HohonetError(
                    f"the label map of {name} holds the class {last}; classes are 0 to {count - 1}, "
                    f"and {UNLABELLED} is unlabelled"
                )
