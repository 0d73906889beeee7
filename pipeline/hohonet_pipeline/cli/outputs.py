"""The files that `train` and `evaluate` write: checking before the work that they can be, and that none is lost."""

import filecmp
import tempfile
from itertools import count
from pathlib import Path

import pandas as pd

from hohonet.errors import HohonetError
from hohonet.files import atomic, sha256
from hohonet.models.checkpoints import is_checkpoint

SCORES, GALLERY = "scores.parquet", "gallery.jpg"
# In the scores' `attrs`. A picture has no other way to show that it is ours.
GALLERY_CHECKSUM = "gallery_sha256"


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written in. It is not made, so that a refused command leaves nothing behind."""
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists() or place.is_symlink())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise HohonetError(f"cannot write in {folder}: {error.strerror}") from None


def require_room_for_checkpoint(out: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but a checkpoint of ours."""
    require_writable(out.parent)
    if out.exists() and not is_checkpoint(out):
        raise HohonetError(f"--out would overwrite {out}, which is not a checkpoint of ours; choose another name")


def place_for_earlier(out: Path) -> Path | None:
    """The numbered name under which to keep the checkpoint now at `out`, if any. A resumed training gets the same."""
    if not out.exists():
        return None
    names = (out.with_suffix(f".{number}{out.suffix}") for number in count(1))
    return next(name for name in names if not (name.exists() or name.is_symlink()) or same_bytes(name, out))


def same_bytes(first: Path, second: Path) -> bool:
    """Whether `first` is a file with the content of `second`."""
    return first.is_file() and filecmp.cmp(first, second, shallow=False)


def require_room_for_scores(folder: Path) -> None:
    """Refuse a folder that cannot be written in, or whose scores or gallery `evaluate` did not write."""
    require_writable(folder)
    scores, gallery = folder / SCORES, folder / GALLERY
    attrs = _attrs(scores)
    foreign = [scores] if scores.exists() and not attrs else []
    if gallery.exists():
        checksum = sha256(gallery) if gallery.is_file() else None
        # The first release kept no checksum.
        foreign += [] if attrs and checksum and attrs.get(GALLERY_CHECKSUM, checksum) == checksum else [gallery]
    if foreign:
        raise HohonetError(f"--out would overwrite {foreign[0]}, which `evaluate` did not write; choose another folder")


def write_scores(folder: Path, scores: pd.DataFrame, gallery: bytes) -> None:
    """Write the scores and the gallery's JPEG bytes, with the checksum by which the gallery is known to be ours."""
    with atomic(folder / GALLERY) as picture, atomic(folder / SCORES) as table:
        picture.write_bytes(gallery)
        scores.attrs[GALLERY_CHECKSUM] = sha256(picture)
        scores.to_parquet(table, index=False)


def _attrs(path: Path) -> dict[str, object]:
    """Empty unless `evaluate` wrote the file. The pipeline's scores have seeds."""
    try:
        scores = pd.read_parquet(path) if path.is_file() else pd.DataFrame()
    except (OSError, ValueError):
        return {}
    return scores.attrs if {"format_version", "task"} <= scores.attrs.keys() and "seed" not in scores else {}
