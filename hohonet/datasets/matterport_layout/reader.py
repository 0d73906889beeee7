"""MatterportLayout: its labels, with Matterport3D's skyboxes or with aligned pictures named `<house>_<uuid>.png`."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from hohonet.data.checks import layout_agreement, turns_of
from hohonet.data.images import read_panorama, resize_image
from hohonet.data.label_files import read_annotation
from hohonet.data.lists import SPLITS, read_splits
from hohonet.data.reader import UNASSIGNED, Reader, Reject, Sample
from hohonet.data.record import Record
from hohonet.data.source import Source, SourceFile
from hohonet.datasets.matterport3d.skybox import Skybox, find_skyboxes, read_skybox
from hohonet.datasets.matterport_layout import INFO
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import TooFewLines, estimate_alignment
from hohonet.geometry.layout import Layout
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.geometry.sphere import longitude_of

NAME = r"(?P<house>[^/\s]+)_(?P<uuid>[0-9a-f]{32})"
LABEL = re.compile(rf"{NAME}_label\.json", re.IGNORECASE)
ALIGNED = re.compile(rf"{NAME}\.(png|jpe?g)", re.IGNORECASE)
UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])")

# Pictures are aligned and checked at one size, so that a cache's height cannot change which way one faces.
CHECKED_HEIGHT = 512
# How well another quarter turn must fit, and how far it must lead, in standard deviations of the fit over all turns.
CLEAR_FIT, CLEAR_LEAD = 4.0, 3.0
# So near a diagonal, the labellers' aligner may as well have faced the next wall, and less evidence decides.
DIAGONAL, DIAGONAL_FIT, DIAGONAL_LEAD = np.radians(43), 2.5, 0.5
# The least fit at which a label alone may turn a picture that has too few lines.
MIN_FIT = 1.5


class MatterportLayout(Reader):
    title = INFO.title
    house_family = "matterport"

    def scan(self, source: Source) -> Iterator[Sample | Reject]:
        lists = {split: source.find(f"mp3d_{split}.txt") for split in SPLITS}
        splits = read_splits(lists, _uuid_in, "a house and a panorama's 32 hex digits")
        labels, aligned, skyboxes = _find(source, LABEL), _find(source, ALIGNED), find_skyboxes(source)
        if not labels:
            raise HohonetError(
                f"{source.root} has no <house>_<uuid>_label.json. "
                "They are in label_data.zip, at github.com/ericsujw/Matterport3DLayoutAnnotation"
            )
        for uuid, (house, label) in sorted(labels.items(), key=lambda item: (item[1][0], item[0])):
            name = f"{house}/{uuid}"
            if picture := aligned[uuid][1] if uuid in aligned else skyboxes.get(uuid):
                yield Sample(name, partial(_load, picture, label, (name, house, uuid, splits.get(uuid, UNASSIGNED))))
            else:
                # The labels come whole, while a user may hold only some houses.
                yield Reject(name, "its skybox is not in this copy of Matterport3D", by_rule=True)
        for uuid in sorted((splits.keys() - labels.keys()) & (aligned.keys() | skyboxes.keys())):
            yield Reject(uuid, f"it is in {lists[splits[uuid]]}, and its label is missing")


def _uuid_in(line: str) -> str | None:
    uuids = UUID.findall(line.lower())
    return uuids[0] if len(uuids) == 1 else None


def _find(source: Source, pattern: re.Pattern[str]) -> dict[str, tuple[str, SourceFile]]:
    matches = ((pattern.fullmatch(file.name.rpartition("/")[2]), file) for file in source.files)
    return {match["uuid"].lower(): (match["house"], file) for match, file in matches if match}


def _load(picture: SourceFile | Skybox, label: SourceFile, names: tuple[str, str, str, str], height: int) -> Record:
    layout, yaw, notes = read_annotation(label), 0.0, []
    if isinstance(picture, SourceFile):
        image = read_panorama(picture)
    else:
        stitched = read_skybox(picture, max(height, CHECKED_HEIGHT))
        try:
            axes = estimate_alignment(stitched)
        except TooFewLines:
            axes = _face_label(stitched, layout)
            notes.append("too few lines: turned to fit its label, and not levelled")
        image, yaw = rotate_panorama(stitched, axes), float(longitude_of(axes[1]))
    if turns := _quarter_turns(image, layout, yaw):
        notes.append(f"turned by {90 * turns}° to fit its label")
    return Record(*names, np.roll(image, turns * len(image) // 2, axis=1), layout=layout, notes=tuple(notes))


def _face_label(image: np.ndarray, layout: Layout) -> np.ndarray:
    """A skybox is nearly upright, so the label alone can give the turn."""
    scores = layout_agreement(resize_image(image, CHECKED_HEIGHT), layout)
    yaws = -turns_of(scores)
    scores = np.where(abs(yaws) <= np.pi / 4, scores, -np.inf)
    if scores.max() < MIN_FIT:
        raise HohonetError("it has too few straight lines to be aligned, and its label fits at no turn")
    return orientation(yaws[scores.argmax()])


def _quarter_turns(image: np.ndarray, layout: Layout, yaw: float) -> int:
    """The labels store no rotation. They were drawn after the smallest aligning turn, so that is kept if in doubt."""
    scores = layout_agreement(resize_image(image, CHECKED_HEIGHT), layout)
    fits = np.roll(scores, 2).reshape(4, -1)[:, :5].max(axis=1)
    needed = np.full(4, max(CLEAR_FIT, fits[0] + CLEAR_LEAD))
    if abs(yaw) > DIAGONAL:
        needed[1 if yaw > 0 else 3] = max(DIAGONAL_FIT, fits[0] + DIAGONAL_LEAD)
    return int(np.where(fits >= needed, fits, -np.inf).argmax()) if (fits >= needed).any() else 0
