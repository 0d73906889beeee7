"""A user's picture, in whatever form it was saved, as sRGB on the whole sphere."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from hohonet.data.gpano import WHOLE, Window, find_window
from hohonet.data.images import Readable, decode, opened, resize_image, resize_nearest
from hohonet.geometry.pixels import check_rgb

# Detail up to this height is kept for textures, even if no model needs it.
DETAIL_HEIGHT = 1024
FILLING_HEIGHT = 32
UNSEEN_GREY = 200
SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


@dataclass(frozen=True, eq=False)
class Photo:
    """`image` is (H, 2H, 3) uint8. Where `seen` is 0 nothing was photographed, whatever it holds."""

    image: np.ndarray
    seen: np.ndarray | None = None  # (H, 2H) uint8; None if all of it was
    window: Window = WHOLE  # where the file's own pixels lie
    tagged_up: np.ndarray | None = None  # (3,) which way the camera's pose tags say is up, in the picture's frame
    _sizes: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def at(self, height: int) -> np.ndarray:
        if height not in self._sizes:
            self._sizes[height] = resize_image(self.image, height)
        return self._sizes[height]

    def where_seen(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """A panorama of any height, with `otherwise` where nothing was photographed."""
        if self.seen is None:
            return values
        masked = values.copy()
        masked[resize_nearest(self.seen, len(values)) == 0] = otherwise
        return masked

    def shown(self, height: int | None = None) -> np.ndarray:
        """The picture for people to look at, which does not pass the blur off as the room."""
        return self.where_seen(self.at(height or len(self.image)), UNSEEN_GREY)


def photo_of(image: np.ndarray, height: int) -> Photo:
    """From an RGB array. `height` is the most that any model needs."""
    image = check_rgb(image)
    return Photo(resize_image(image, _kept_height(len(image), height)))


def read_photo(file: Readable, height: int) -> Photo:
    """A file for a model of this `height` to look at, with a blur in what was not photographed."""
    photo = _read(file, height, lambda own: _kept_height(own, height))
    return photo if photo.seen is None else replace(photo, image=_filled(photo.image, photo.seen))


def read_sphere(file: Readable, height: int | None = None) -> Photo:
    """A file at exactly this `height`, or else at its own, with no blur: what lies outside a crop is black."""
    return _read(file, height, lambda own: height or own)


def _read(file: Readable, at_least: int | None, choose_height: Callable[[int], int]) -> Photo:
    """What lies outside a partial panorama, or is wholly transparent, counts as not photographed."""
    with opened(file) as stored:
        # Pillow gives a TIFF's size as it will be once turned, and the other formats' as they are stored.
        sideways = stored.format != "TIFF" and stored.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
        columns, rows = stored.size[:: -1 if sideways else 1]
        window = find_window(stored.info.get("xmp") or b"", columns, rows, file)
        picture = decode(stored, file, at_least)
        height = choose_height(round(picture.height / window.height))
        picture, opaque = _split_alpha(picture)
        pixels = np.array(_in_srgb(picture, stored.info.get("icc_profile")))
    image = resize_image(pixels, height) if window == WHOLE else window.place(pixels, height)
    if opaque is None and window == WHOLE:
        return Photo(image)
    coverage = window.place(np.full((1, 1), 255, np.uint8) if opaque is None else opaque, height)
    return Photo(image, (coverage == 255).astype(np.uint8), window)


def _kept_height(own: int, needed: int) -> int:
    return min(own, max(needed, DETAIL_HEIGHT))


def _split_alpha(picture: Image.Image) -> tuple[Image.Image, np.ndarray | None]:
    """Grey, RGB or CMYK, and a mask that is 0 where the picture is wholly transparent, if a part of it is."""
    opaque = None
    if picture.has_transparency_data:
        picture = picture if picture.mode in ("LA", "RGBA") else picture.convert("RGBA")
        alpha = picture.getchannel("A")
        # An alpha channel that hides everything was not meant as one.
        if alpha.getextrema()[0] == 0 and alpha.getbbox():
            opaque = np.asarray(alpha.point(lambda value: 255 * (value > 0)))
    if picture.mode not in ("L", "RGB", "CMYK"):
        picture = picture.convert("L" if picture.mode == "LA" else "RGB")
    return picture, opaque


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile and (transform := _transform(profile, picture.mode)):
        return transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or is of other channels than the picture's, which viewers ignore too."""
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _filled(image: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Spread the colours into what was not photographed, so that its edge does not pass for a line of the room."""
    share = resize_image(seen.astype(np.float32), FILLING_HEIGHT)
    colours = resize_image((image * seen[..., None]).astype(np.float32), FILLING_HEIGHT) / share.clip(1e-6)[..., None]
    # Three copies side by side let colours cross the seam.
    thrice = cv2.inpaint(
        np.tile(colours.round().astype(np.uint8), (1, 3, 1)),
        np.tile(share < 0.01, 3).astype(np.uint8),
        3,
        cv2.INPAINT_NS,
    )
    blur = cv2.resize(thrice, (6 * len(image), len(image)))[:, 2 * len(image) : 4 * len(image)]
    return np.where(seen[..., None], image, blur)
