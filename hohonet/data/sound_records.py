"""What every panorama must be, whichever reader gave it. A bad label is found here, and not when it is scored."""

from dataclasses import replace

import numpy as np
import shapely

from hohonet.data.classes import UNLABELLED
from hohonet.data.depth_files import known_depth
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.geometry.pixels import check_panorama, check_rgb


def sound_record(record: Record) -> Record:
    """The record, with 0 wherever its depth is missing. Raises `HohonetError` if a part of it cannot be used."""
    check_rgb(record.image)
    if record.layout is not None and not (floor := record.layout.polygon).is_valid:
        raise HohonetError(
            f"its layout's walls cross or lie on each other ({shapely.is_valid_reason(floor)}); "
            "list the corners in their order around the room"
        )
    if (classes := record.semantic) is not None:
        _check_map(classes, "its label map", "ui", "whole numbers")
        if classes.min() < 0 or classes.max() > UNLABELLED:
            raise HohonetError(f"its label map holds numbers outside 0 to {UNLABELLED}, which is unlabelled")
    if record.depth is None:
        return record
    _check_map(record.depth, "its depth", "f", "metres, as floats")
    return replace(record, depth=known_depth(record.depth))


def _check_map(values: np.ndarray, name: str, kinds: str, meaning: str) -> None:
    if np.ndim(values) != 2 or values.dtype.kind not in kinds:
        raise HohonetError(f"{name} must be an (H, 2H) array of {meaning}, not {values.dtype} of shape {values.shape}")
    check_panorama(values, name)
