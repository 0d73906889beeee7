"""Reading one panorama of a user's folder, and putting its picture and its labels on the same upright sphere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from hohonet.data import class_lists
from hohonet.data.classes import UNLABELLED
from hohonet.data.corner_files import read_annotation, read_levelled
from hohonet.data.depth_files import read_depth
from hohonet.data.gpano import WHOLE, Window
from hohonet.data.images import opened, read_panorama
from hohonet.data.label_maps import read_classes
from hohonet.data.photos import Photo, read_sphere
from hohonet.data.record import Record
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.pixels import check_panorama
from hohonet.geometry.rotation import rotate_panorama

# A grey or palette picture with no more values than this is a label map; a photograph has hundreds.
FEW_VALUES = 48


@dataclass(frozen=True)
class Encoding:
    """What the numbers in the folder's labels mean, and what its pictures show."""

    depth_scale: float
    first_class: int
    classes: int
    corner_height: int
    camera_height: float | None
    window: Window | None  # of pictures whose metadata does not place them


def load_record(
    encoding: Encoding, files: Mapping[str, SourceFile], names: tuple[str, str, str, str], height: int
) -> Record:
    photo = _read_picture(files["image"], height, encoding.window)
    record = Record(*names, photo.image, notes=() if photo.seen is None else ("a part of it was not photographed",))
    if file := files.get("depth"):
        record = replace(record, depth=_on_sphere(read_depth(file, encoding.depth_scale), 0, photo, file))
    if file := files.get("semantic"):
        advice = f". Set first_class, or list your own in {class_lists.FILE}"
        classes = read_classes(file, encoding.first_class, encoding.classes, advice)
        record = replace(record, semantic=_on_sphere(classes, UNLABELLED, photo, file))
    if not (file := files.get("layout")):
        return record
    if file.path.suffix.lower() == ".json":
        layout = read_annotation(file)
        return replace(
            record, layout=layout.at_camera_height(encoding.camera_height) if encoding.camera_height else layout
        )
    layout, levelling = read_levelled(file, encoding.camera_height, encoding.corner_height)
    return replace(record if levelling is None else _levelled(record, levelling), layout=layout)


def _read_picture(file: SourceFile, height: int, stated: Window | None) -> Photo:
    """What a network is shown of it by `predict`, too."""
    with opened(file) as picture:
        _refuse_a_map(picture, file)
        has_profile = bool(picture.info.get("icc_profile"))
    photo = read_sphere(file, height, stated)
    # A cache holds a whole picture's own colours, in every release: converting them would make its trainings stale.
    return Photo(read_panorama(file, height)) if has_profile and photo.seen is None else photo.filled()


def _refuse_a_map(picture: Image.Image, file: SourceFile) -> None:
    """A label under a name that we do not know must not be trained on as a photograph."""
    if picture.mode.startswith("I;16"):
        kind, name = "depth, having one channel of 16 bits", "depth"
    elif picture.format != "JPEG" and picture.mode in ("1", "L", "P") and picture.getcolors(FEW_VALUES):
        kind, name = "a label map, having one channel and few values", "semantic"
    else:
        return
    raise HohonetError(f"{file} looks like {kind}; name it NAME.{name}.png after its picture, or save it as RGB")


def _on_sphere(values: np.ndarray, missing: int, photo: Photo, file: SourceFile) -> np.ndarray:
    """A map in the shape of its picture or of the whole sphere, with `missing` where nothing was photographed."""
    if photo.window != WHOLE and photo.window.has_shape(values.shape[1], len(values)):
        values = photo.window.place(values, len(photo.image), cv2.INTER_NEAREST_EXACT)
    return photo.where_seen(check_panorama(values, file), missing)


def _levelled(record: Record, levelling: np.ndarray) -> Record:
    record = record.resized(len(record.image))
    return replace(
        record,
        image=rotate_panorama(record.image, levelling),
        depth=None if record.depth is None else rotate_panorama(record.depth, levelling, nearest=True),
        semantic=None if record.semantic is None else rotate_panorama(record.semantic, levelling, nearest=True),
        notes=(*record.notes, "levelled, since its corners lean"),
    )
