"""A picture made ready for any number of models: read once, and stood upright once."""

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from hohonet.data.gpano import WHOLE, Window
from hohonet.data.photos import Photo, photo_of, read_photo
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import TooFewLines, estimate_alignment
from hohonet.geometry.levelling import levelling_for
from hohonet.geometry.pixels import check_panorama
from hohonet.geometry.rotation import rotate_panorama
from hohonet.geometry.sphere import longitude_of

Picture = PathLike[str] | str | np.ndarray

# Alignment and previews use no more than this.
WORKING_HEIGHT = 512


@dataclass(frozen=True, eq=False)
class View:
    photo: Photo
    upright: Photo
    levelling: np.ndarray | None = None  # the upright camera's orientation, if the picture had to be turned
    yaw: float = 0.0  # the longitude in `upright` that faces a wall

    def levelled(self, values: np.ndarray, *, nearest: bool = False) -> np.ndarray:
        return values if self.levelling is None else rotate_panorama(values, self.levelling, nearest=nearest)

    def turned_back(self, values: np.ndarray, *, nearest: bool = False) -> np.ndarray:
        return values if self.levelling is None else rotate_panorama(values, self.levelling.T, nearest=nearest)

    def picture_rays(self, rays: np.ndarray) -> np.ndarray:
        """Directions (..., 3) of the upright room, in the picture's own frame."""
        if self.levelling is None:
            return rays
        # `rays @ levelling`, with each coordinate kept in one piece.
        return np.moveaxis(np.tensordot(self.levelling.astype(rays.dtype), rays, (0, -1)), 0, -1)

    def upright_depth(self, depth: np.ndarray, height: int) -> np.ndarray:
        """A sensor's depth, which lines up with the picture or with its whole sphere, as a network takes it."""
        if depth.ndim != 2 or depth.dtype.kind != "f":
            raise HohonetError(f"depth must be an (H, W) array of float metres, not {depth.dtype} of {depth.shape}")
        window = self.photo.window
        if window == WHOLE or not window.has_shape(depth.shape[1], len(depth)):
            window, depth = WHOLE, check_panorama(depth, "the depth")
        depth = window.place(depth.astype(np.float32), height, cv2.INTER_NEAREST_EXACT)
        return self.levelled(np.where(np.isfinite(depth) & (depth > 0), depth, 0), nearest=True)


def make_view(
    picture: Picture, height: int = WORKING_HEIGHT, *, align: bool = True, stated: Window | None = None
) -> View:
    """`height` is the most that any model needs. A picture with too few lines to align is taken to be upright.

    `stated` is the field of view of a picture with no crop in its metadata. Without it, only a panorama is accepted.
    """
    height = max(height, WORKING_HEIGHT)
    if isinstance(picture, str | PathLike):
        photo, name = read_photo(Path(picture), height, stated), str(picture)
    else:
        photo, name = photo_of(np.asarray(picture), height, stated), "the picture"
    if stated is None:
        photo.checked(name)
    if align:
        with suppress(TooFewLines):
            _, forward, up = estimate_alignment(photo.at(min(len(photo.image), WORKING_HEIGHT)), photo.tagged_up)
            if (levelling := levelling_for(up, len(photo.image))) is None:
                return View(photo, photo, None, float(longitude_of(forward)))
            upright = Photo(rotate_panorama(photo.image, levelling))
            return View(photo, upright, levelling, float(longitude_of(levelling @ forward)))
    return View(photo, photo)
