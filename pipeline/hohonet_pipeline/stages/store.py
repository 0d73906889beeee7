"""An experiment's trainings, finished or stopped, under every setting and code that it has had.

DVC deletes a stage's outputs before it runs, so a train stage works here and links its outputs from here. Only
`hohonet prune` deletes anything. The format is in docs/formats.md.
"""

import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from hohonet.files import digest, exclusive, sha256, share, write_json
from hohonet_pipeline.core.places import KEPT
from hohonet_pipeline.tracking.runs import Run

REPLACED = "replaced"


def training_key(params: dict[str, Any], data: str, code: str) -> str:
    """Stands for a training's settings, the data that it reads and its code: nothing is reused under others."""
    return digest([{name: value for name, value in params.items() if name != "samples"}, data, code])


@dataclass(frozen=True)
class Receipt:
    """What the store knows of a training. It is finished once its run has ended."""

    run: Run
    code: dict[str, str] = field(default_factory=dict)  # each file's hash; empty if only their digest is known
    forced: bool = False

    @property
    def key(self) -> str:
        """A kept training is filed under its new code, while its run keeps the key that MLflow knows."""
        return self.key_under(self.run.tags["code"]) if "code" in self.run.tags else self.run.key

    @property
    def is_kept(self) -> bool:
        return any(tag.startswith(KEPT) for tag in self.run.tags)

    def key_under(self, code: str) -> str:
        return training_key(self.run.params, self.run.tags["data"], code)

    def under(self, code: dict[str, str], **tags: str) -> "Receipt":
        return replace(self, run=replace(self.run, tags=self.run.tags | tags | {"code": digest(code)}), code=code)

    def differences(self, code: dict[str, str]) -> list[str]:
        """The files in which its code differs from `code`, if that is known."""
        names = sorted(self.code.keys() | code.keys()) if self.code else []
        return [name for name in names if self.code.get(name) != code.get(name)]


@dataclass(frozen=True)
class Store:
    folder: Path

    def locked(self) -> AbstractContextManager[None]:
        return exclusive(self.folder.with_suffix(".lock"), f"another process is still training {self.folder.name}")

    def checkpoint(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def snapshot(self, key: str) -> Path:
        return self.folder / f".{key}.resume"

    def files(self, key: str) -> list[Path]:
        """The receipt comes first, so that a move or a deletion that is cut short leaves nothing looking whole."""
        return list(filter(Path.exists, (self.folder / f"{key}.json", self.checkpoint(key), self.snapshot(key))))

    def receipt(self, key: str) -> Receipt | None:
        with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
            values = json.loads((self.folder / f"{key}.json").read_bytes())
            code, forced = values.pop("code", {}), values.pop("forced", False)
            return Receipt(Run(**values), code, forced)
        return None

    def receipts(self) -> Iterator[Receipt]:
        return filter(None, (self.receipt(path.stem) for path in sorted(self.folder.glob("[!.]*.json"))))

    def filed_at(self, key: str) -> int:
        return (self.folder / f"{key}.json").stat().st_mtime_ns

    def write(self, receipt: Receipt) -> None:
        values = vars(receipt.run) | {"code": receipt.code, "forced": receipt.forced}
        write_json(self.folder / f"{receipt.key}.json", values, durable=True)

    def finished(self, key: str) -> Receipt | None:
        """The receipt of a training that has ended, unless its checkpoint is lost or damaged."""
        receipt = self.receipt(key)
        return receipt if receipt and _is_made_by(self.checkpoint(key), receipt.run) else None

    def add(self, receipt: Receipt, checkpoint: Path) -> None:
        """File a finished training. Its checkpoint takes no space twice."""
        share(checkpoint, self.checkpoint(receipt.key))
        self.write(receipt)

    def borrow(self, key: str) -> Receipt | None:
        """Take a finished training from another experiment's store, as after a change of name."""
        for other in (Store(path.parent) for path in sorted(self.folder.parent.glob(f"*/{key}.json"))):
            if receipt := other.finished(key):
                self.add(receipt, other.checkpoint(key))
                return receipt
        return None

    def extend(self, key: str, code: dict[str, str], noted: set[str], opened: set[str]) -> None:
        """File under `key` a training whose code is `code` but for `noted` files, which others have read since.

        It did not read them, so it lacks none that this one has `opened`. Nobody watched a kept training, so it may
        have: it leaves its old key, and the next edit to them trains it again.
        """
        for old in () if self.receipt(key) else sorted(self.receipts(), key=lambda old: -old.run.started):
            more, new = code.keys() - old.code.keys(), old.under(code)
            unread = noted if old.is_kept else noted - opened
            if new.key != key or not (old.code.items() <= code.items() and more <= unread):
                continue
            if self.finished(old.key):
                self.add(new, self.checkpoint(old.key))
            elif not old.run.ended and self.snapshot(old.key).exists():
                share(self.snapshot(old.key), self.snapshot(key))
                self.write(new)
            else:
                continue
            for path in self.files(old.key) if old.is_kept or not old.run.ended else ():
                path.unlink()
            return

    def set_aside(self, key: str) -> None:
        """Make room for another training under this key."""
        files, place = self.files(key), self.folder / REPLACED / f"{key}-{time.time_ns()}"
        for file in files if any(file.suffix != ".json" for file in files) else ():
            place.mkdir(parents=True, exist_ok=True)
            file.replace(place / file.name)

    def take_in(self, models: Path, runs: Path) -> None:
        """File the trainings among a stage's outputs that were made elsewhere, as those from `dvc pull` were."""
        for member, receipt in outputs(runs).items():
            known, checkpoint = self.receipt(receipt.key), models / f"{member}.safetensors"
            lacking = not known or (known.run.ended and not self.checkpoint(receipt.key).exists())
            if lacking and _is_made_by(checkpoint, receipt.run):
                self.add(replace(receipt, code=known.code) if known else receipt, checkpoint)


def outputs(runs: Path) -> dict[str, Receipt]:
    """By member, the trainings that a stage's `runs` file names. DVC restores that file if it is absent or damaged."""
    with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
        return {member: Receipt(Run(**values)) for member, values in json.loads(runs.read_bytes()).items()}
    return {}


def _is_made_by(checkpoint: Path, run: Run) -> bool:
    if not (run.ended and checkpoint.is_file()):
        return False
    if "sha256" in run.tags:
        return sha256(checkpoint) == run.tags["sha256"]
    with suppress(SafetensorError), safe_open(checkpoint, "np"):  # which checks the file's length
        return True
    return False
