"""What networks are given of a user's picture: the picture stood upright, any sensor's depth, and the camera height.

A `View` is made once, however many models then use it.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from hohonet.data.gpano import WHOLE, Window
from hohonet.data.label_files import read_depth
from hohonet.data.photos import Photo, photo_of, read_photo
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import TooFewLines, estimate_alignment, levelling_for
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT
from hohonet.geometry.rotation import rotate_panorama
from hohonet.geometry.sphere import check_panorama, longitude_of

Picture = PathLike[str] | str | np.ndarray

# Alignment and previews use no more than this.
WORKING_HEIGHT = 512
CAMERA_HEIGHTS = (0.1, 10.0)  # metres
DEPTH_SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".exr")
DEPTH_ENDINGS = tuple(f".depth{suffix}" for suffix in DEPTH_SUFFIXES)


@dataclass(frozen=True, eq=False)
class View:
    """A picture as it was taken (`photo`) and as networks see it (`upright`), with the turn between the two."""

    photo: Photo
    upright: Photo
    levelling: np.ndarray | None = None  # the upright camera's orientation, if the picture had to be turned
    yaw: float = 0.0  # the longitude in `upright` that faces a wall

    def levelled(self, values: np.ndarray, *, nearest: bool = False) -> np.ndarray:
        """Turn an (H, 2H) or (H, 2H, C) panorama from the picture's frame to the upright one."""
        return values if self.levelling is None else rotate_panorama(values, self.levelling, nearest=nearest)

    def turned_back(self, values: np.ndarray, *, nearest: bool = False) -> np.ndarray:
        """Turn an (H, 2H) or (H, 2H, C) panorama from the upright frame back to the picture's."""
        return values if self.levelling is None else rotate_panorama(values, self.levelling.T, nearest=nearest)

    def picture_rays(self, rays: np.ndarray) -> np.ndarray:
        """Turn directions (..., 3) from the upright frame back to the picture's."""
        if self.levelling is None:
            return rays
        # `rays @ levelling`, with each coordinate kept in one piece.
        return np.moveaxis(np.tensordot(self.levelling.astype(rays.dtype), rays, (0, -1)), 0, -1)

    def upright_depth(self, depth: np.ndarray, height: int) -> np.ndarray:
        """Turn a sensor's metres, in the shape of the picture or its sphere, into upright (height, 2 * height)."""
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
    """Read a path or an RGB array, check that it is a panorama, and with `align` stand it upright.

    `height` is the most that any model needs. A picture with too few lines to align is taken to be upright. `stated`
    is the field of view of a picture with no crop in its metadata; without it, only a whole panorama is accepted.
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


def check_camera_height(camera_height: float | None) -> float:
    """Return the camera height that the user gave, if it is plausible in metres, or for None the assumed one."""
    if camera_height is not None and not CAMERA_HEIGHTS[0] <= camera_height <= CAMERA_HEIGHTS[1]:
        raise HohonetError(f"a camera height of {camera_height:g} is not plausible; give it in metres, such as 1.45")
    return camera_height or ASSUMED_CAMERA_HEIGHT


@dataclass(frozen=True)
class SensorDepth:
    """Finds and reads the measured depth that an RGB-D model takes with each picture.

    `source` is one picture's depth file, or a folder of them. By default they lie beside the pictures.
    """

    source: Path | None = None
    units_per_metre: float = 1000

    def __post_init__(self) -> None:
        if self.source and not self.source.exists():
            raise HohonetError(f"there is no depth file or folder at {self.source}")
        if not 0 < self.units_per_metre < np.inf:
            raise HohonetError(f"the depth's units per metre must be a positive number, not {self.units_per_metre:g}")

    def check_count(self, pictures: int) -> None:
        """Refuse one depth file for several pictures."""
        if pictures > 1 and self.source and self.source.is_file():
            raise HohonetError(f"{self.source} is the depth of one picture, but there are {pictures}; name a folder")

    def find(self, picture: Path) -> Path | None:
        """The depth file of a picture, or None if it has none."""
        if self.source and self.source.is_file():
            return self.source
        folder = self.source or picture.parent
        infixes = (".depth",) if folder.resolve() == picture.parent.resolve() else (".depth", "")
        endings = (case(infix + end) for infix in infixes for end in DEPTH_SUFFIXES for case in (str, str.upper))
        # Unlike `Path.is_file`, this takes a name that is too long for one that is absent.
        return next(filter(os.path.isfile, (folder / (picture.stem + ending) for ending in endings)), None)

    def read(self, picture: Path, window: Window) -> np.ndarray:
        """Read a picture's depth as (H, W) metres, in the shape of its `window` or of the whole sphere."""
        if (path := self.find(picture)) is None:
            place = f"in {self.source}" if self.source else "beside it, or a file or folder named by --depth"
            raise HohonetError(f"this model takes RGB-D, so {picture} needs {picture.stem}.depth.png {place}")
        depth = read_depth(SourceFile.at(path), self.units_per_metre)
        return depth if window.has_shape(depth.shape[1], len(depth)) else check_panorama(depth, path)
