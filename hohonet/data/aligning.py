"""Aligning a batch of picture files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from hohonet.data.images import SUFFIXES, read_panorama, write_image
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.alignment import TooFewLines, estimate_alignment
from hohonet.geometry.rotation import rotate_panorama
from hohonet.geometry.sphere import longitude_of
from hohonet.parallel import run_jobs

PICTURE, AXES = ".aligned.png", ".axes.txt"
# Starting a worker takes as long as aligning this many pictures.
FEW = 8


@dataclass(frozen=True)
class Outcome:
    aligned: bool
    message: str


def align_files(inputs: Sequence[Path], out: Path, workers: int | None = None) -> Iterator[Outcome]:
    """Write each panorama aligned, and its axes. One that fails is reported, and the rest go on."""
    pictures = list(dict.fromkeys(picture for path in inputs for picture in _pictures_in(path)))
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HohonetError(f"the folder {out} cannot be made: {error.strerror}") from None
    jobs = list(zip(pictures, _free_stems(pictures, out), strict=True))
    return run_jobs(_align, jobs, "Aligning", workers or (1 if len(jobs) < FEW else None))


def _pictures_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    if pictures := [file for file in files if not file.name.startswith(".") and not file.name.endswith(PICTURE)]:
        return pictures
    raise HohonetError(f"{path} holds no picture ({', '.join(SUFFIXES)})")


def _free_stems(pictures: Sequence[Path], out: Path) -> Iterator[Path]:
    """NAME, then NAME-2 and so on: no output replaces another or an input, even where letter case is ignored."""
    folder = out.resolve()
    places = (place for picture in pictures for place in (picture.resolve(), picture.parent.resolve() / picture.name))
    taken = {place.name.lower() for place in places if place.parent == folder}
    numbers: dict[str, Iterator[int]] = {}
    for picture in pictures:
        stems = (picture.stem + f"-{n}" * (n > 1) for n in numbers.setdefault(picture.stem.lower(), count(1)))
        stem = next(stem for stem in stems if taken.isdisjoint((stem + end).lower() for end in (PICTURE, AXES)))
        taken.add((stem + PICTURE).lower())
        yield out / stem


def _align(job: tuple[Path, Path]) -> Outcome:
    picture, stem = job
    try:
        image = read_panorama(picture)
        axes = estimate_alignment(image)
        write_image(Path(f"{stem}{PICTURE}"), rotate_panorama(image, axes))
        write_text(Path(f"{stem}{AXES}"), "".join(f"{x:.6f} {y:.6f} {z:.6f}\n" for x, y, z in axes))
    except (TooFewLines, OSError) as error:
        return Outcome(False, f"{picture}: {error}")
    except HohonetError as error:
        return Outcome(False, str(error))
    tilt, yaw = np.degrees([np.arccos(min(axes[2, 2], 1)), longitude_of(axes[1])])
    return Outcome(True, f"{picture} -> {stem}{PICTURE} (tilt {tilt:.1f}°, yaw {yaw:.1f}°)")
