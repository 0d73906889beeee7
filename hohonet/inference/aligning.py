"""Aligning a batch of picture files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from hohonet.data.gpano import Window, parse_field_of_view
from hohonet.data.images import write_image
from hohonet.data.photos import read_sphere
from hohonet.data.picture_files import Outcome, list_pictures, name_outputs
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.alignment import TooFewLines, estimate_alignment
from hohonet.geometry.rotation import rotate_panorama
from hohonet.geometry.sphere import longitude_of
from hohonet.parallel import run_jobs

ENDINGS = PICTURE, AXES = ".aligned.png", ".axes.txt"
# Starting a worker takes as long as aligning this many pictures.
FEW = 8


def align_files(
    inputs: Sequence[Path],
    out: Path,
    workers: int | None = None,
    field_of_view: str | None = None,
    tell: Callable[[str], None] = lambda line: None,
) -> Iterator[Outcome]:
    """Write each panorama aligned, with its axes, into `out`, and yield its outcome. One that fails stops no other."""
    stated, pictures = parse_field_of_view(field_of_view), list_pictures(inputs, ENDINGS, tell)
    names = name_outputs("align", pictures, out, ENDINGS)
    jobs = [(picture, stem, stated) for picture, stem in names]
    outcomes = run_jobs(_align, jobs, "Aligning", workers or (1 if len(jobs) < FEW else None))
    with names.saving():
        for (_, stem), outcome in zip(names, outcomes, strict=True):
            names.record(stem, ENDINGS * outcome.done)
            yield outcome


def _align(job: tuple[Path, Path, Window | None]) -> Outcome:
    picture, stem, stated = job
    try:
        photo = read_sphere(picture, stated=stated, black_is_unseen=True)
        axes = estimate_alignment(photo.filled().image, photo.tagged_up)
        # No crop's tags can describe a turned part of the sphere, so what it lacks becomes transparent.
        image = photo.image if photo.seen is None else np.dstack([photo.image, 255 * photo.seen])
        aligned = rotate_panorama(image, axes)
        if photo.seen is not None:
            aligned[aligned[..., 3] < 255] = 0
        write_image(Path(f"{stem}{PICTURE}"), aligned)
        write_text(Path(f"{stem}{AXES}"), "".join(f"{x:.6f} {y:.6f} {z:.6f}\n" for x, y, z in axes))
    except (TooFewLines, OSError) as error:
        return Outcome(False, f"{picture}: {error}")
    except HohonetError as error:
        return Outcome(False, str(error))
    tilt, yaw = np.degrees([np.arccos(axes[2, 2].clip(-1, 1)), longitude_of(axes[1])])
    return Outcome(True, f"{picture} -> {stem}{PICTURE} (tilt {tilt:.1f}°, yaw {yaw:.1f}°)")
