"""A user's picture, in whatever form it was saved, as sRGB on the whole sphere.

This is the one reader behind `predict`, `align`, `merge`, `Predictor` and the user's own folders.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from hohonet.data.gpano import WHOLE, Window, find_crop, find_tagged_up, find_window
from hohonet.data.images import (
    MAX_PIXELS,
    Readable,
    as_rgb,
    decode,
    opened,
    resize_image,
    resize_nearest,
    scaled,
    turned_size,
)
from hohonet.data.lookalikes import GLANCE_HEIGHT, find_padding, refuse_lookalike
from hohonet.errors import HohonetError
from hohonet.geometry.sphere import check_rgb

# Detail up to this height is kept for textures, even if no model needs it.
DETAIL_HEIGHT = 1024
FILLING_HEIGHT = 32
UNSEEN_GREY = 200
# In levels of 255: how far padding strays from its one colour, and how far copies of sRGB's profile differ.
PLAIN, SAME_COLOUR = 6, 2


@dataclass(frozen=True, eq=False)
class Photo:
    """A user's picture placed on the whole sphere: `image` is (H, 2H, 3) uint8 sRGB.

    Where `seen` is 0 nothing was photographed, whatever `image` holds there.
    """

    image: np.ndarray
    seen: np.ndarray | None = None  # (H, 2H) uint8; None if all of it was
    window: Window = WHOLE  # where the file's own pixels lie
    tagged_up: np.ndarray | None = None  # (3,) which way the camera's pose tags say is up, in the picture's frame
    by_black: bool = False  # whether only its black tells `seen`, and neither tags nor transparency
    _sizes: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def at(self, height: int) -> np.ndarray:
        """The image resized to this height. Each size is computed once."""
        if height not in self._sizes:
            self._sizes[height] = resize_image(self.image, height)
        return self._sizes[height]

    def where_seen(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """`values`, a panorama of any height, with `otherwise` where nothing was photographed."""
        if self.seen is None:
            return values
        masked = values.copy()
        masked[resize_nearest(self.seen, len(values)) == 0] = otherwise
        return masked

    def shown(self, height: int | None = None) -> np.ndarray:
        """The image for people to look at: grey where nothing was photographed, so that no blur passes for a room."""
        return self.where_seen(self.at(height or len(self.image)), UNSEEN_GREY)

    def filled(self) -> "Photo":
        """The photo with nearby colours blurred into what was not photographed, for networks and finding lines."""
        return self if self.seen is None else replace(self, image=_filled(self.image, self.seen))

    def checked(self, name: object) -> "Photo":
        """Return the photo, or refuse it if it only has a panorama's shape. A part of the sphere is trusted."""
        if self.window == WHOLE:
            refuse_lookalike(self.where_seen(self.at(min(len(self.image), GLANCE_HEIGHT)), 0), self.seen, name)
        return self


def photo_of(image: np.ndarray, height: int, stated: Window | None = None) -> Photo:
    """Make a filled `Photo` of an RGB array. `height` is the most that any model needs; `stated` a field of view."""
    # With a stated field of view any shape may be right, so only two pixels are held to a panorama's form.
    check_rgb(image[:1, :2] if stated and image.ndim == 3 else image)
    window = find_window(b"", image.shape[1], len(image), "the picture", stated)
    height = _kept_height(round(len(image) / window.height), height)
    return _placed(image, None, window, height).filled()


def read_photo(file: Readable, height: int, stated: Window | None = None) -> Photo:
    """Read a file as `photo_of` takes an array. What it shows is not yet checked: see `Photo.checked`."""
    return _read(file, height, lambda own: _kept_height(own, height), stated).filled()


def read_sphere(
    file: Readable, height: int | None = None, stated: Window | None = None, *, black_is_unseen: bool = False
) -> Photo:
    """Read and check a file, at exactly this `height` or else its own. It is not filled: around a crop it is black.

    Untagged black counts as photographed unless `black_is_unseen`, since a dataset may have labels under it.
    """
    photo = _read(file, height, lambda own: height or own, stated)
    if stated is None:
        too_small = height and height < GLANCE_HEIGHT
        (_read(file, GLANCE_HEIGHT, lambda own: min(own, GLANCE_HEIGHT)) if too_small else photo).checked(file)
    return replace(photo, seen=None) if photo.by_black and not black_is_unseen else photo


def _read(
    file: Readable, at_least: int | None, choose_height: Callable[[int], int], stated: Window | None = None
) -> Photo:
    """What lies outside a partial panorama, is wholly transparent or is padding, counts as not photographed."""
    with opened(file) as stored:
        columns, rows = turned_size(stored)
        xmp = stored.info.get("xmp") or b""
        crop, _ = find_crop(xmp, columns, rows, file)
        picture = decode(stored, file, at_least)
        padded = crop if crop and WHOLE.has_shape(columns, rows) and _is_plain_around(crop, picture) else None
        window = WHOLE if padded else find_window(xmp, columns, rows, file, stated)
        height = choose_height(round(picture.height / window.height))
        if 2 * height**2 > MAX_PIXELS:
            raise HohonetError(f"the whole sphere of {file} has more than {MAX_PIXELS // 10**6} megapixels; shrink it")
        pixels = _in_srgb(picture, window.size(height), stored.info.get("icc_profile"))
        opaque = scaled(picture, window.size(height), _opaque) if picture.has_transparency_data else None
    photo = _placed(pixels, _covered(padded, height) if padded else opaque, window, height)
    return replace(photo, tagged_up=find_tagged_up(xmp))


def _placed(pixels: np.ndarray, opaque: np.ndarray | None, window: Window, height: int) -> Photo:
    """`opaque` is 255 where `pixels` were photographed. One that hides everything was not meant as a mask."""
    image = window.place(pixels, height)
    coverage = window.place(opaque, height) if opaque is not None and opaque.max() == 255 else _covered(window, height)
    seen = coverage == 255
    if by_black := bool(seen.all()):
        seen &= ~find_padding(image)
    return Photo(image, None if seen.all() else seen.astype(np.uint8), window, by_black=by_black)


def _covered(window: Window, height: int) -> np.ndarray:
    return window.place(np.full((1, 1), 255, np.uint8), height)


def _is_plain_around(crop: Window, picture: Image.Image) -> bool:
    """Whether a picture is its tagged crop, padded to the whole sphere with any one colour."""
    glance = scaled(picture, (2 * GLANCE_HEIGHT, GLANCE_HEIGHT))
    if (inside := _covered(crop, GLANCE_HEIGHT) > 0).all():
        return False
    is_plain = np.abs(glance - np.median(glance[~inside], axis=0)).max(axis=2) <= PLAIN
    return bool(is_plain[~inside].mean() > 0.9 and is_plain[inside].mean() < 0.9)


def _kept_height(own: int, needed: int) -> int:
    return min(own, max(needed, DETAIL_HEIGHT))


def _opaque(picture: Image.Image) -> np.ndarray:
    return (np.asarray(picture.convert("RGBA").getchannel("A")) > 0) * np.uint8(255)


def _in_srgb(picture: Image.Image, size: tuple[int, int], profile: bytes | None) -> np.ndarray:
    mode = {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(picture.mode, "RGB")
    if not (transform := profile and _transform(profile, mode)):
        return scaled(picture, size)
    pixels = scaled(picture, size, as_rgb if mode == "RGB" else lambda strip: np.asarray(strip.convert(mode)))
    return np.array(transform.apply(Image.frombytes(mode, size, pixels.tobytes())))


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or is of other channels, which viewers ignore too."""
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    lattice = 51 * np.indices((6, 6, 6), np.uint8).reshape(3, 36, 6).transpose(1, 2, 0)
    trial = Image.fromarray(lattice).convert(mode)
    return transform if np.abs(as_rgb(transform.apply(trial)).astype(int) - as_rgb(trial)).max() > SAME_COLOUR else None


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
