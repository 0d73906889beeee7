"""Reading, resizing and writing pictures. Arrays are RGB, never BGR."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from hohonet.errors import HohonetError
from hohonet.files import write_bytes
from hohonet.geometry.pixels import check_panorama

MAX_PIXELS = 170_000_000
# `.insp` is Insta360's name for a JPEG, and `.hif` Canon's and Sony's for HEIC.
SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff"),
    *(".jpe", ".jfif", ".insp", ".avif", ".heic", ".heif", ".hif", ".bmp", ".jp2"),
)
FORMATS = "JPEG, PNG, WebP, TIFF, AVIF, HEIC or BMP"

register_heif_opener(thumbnails=False)

# Pillow warns from 89 megapixels, which 360° cameras exceed, and of damage that `opened` goes on to name.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


class Readable(Protocol):
    """A `Path`, or a member of an archive."""

    def read_bytes(self) -> bytes: ...


@contextmanager
def opened(file: Readable) -> Iterator[Image.Image]:
    """The picture, not yet decoded. Whatever goes wrong with it in this block becomes a `HohonetError`."""
    try:
        with Image.open(file if isinstance(file, Path) else io.BytesIO(file.read_bytes())) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except HohonetError:
        raise
    except Image.DecompressionBombError:
        raise HohonetError(f"{file} has more than {MAX_PIXELS // 10**6} megapixels; shrink it first") from None
    except UnidentifiedImageError:
        raise HohonetError(f"{file} is not a picture in a known format ({FORMATS}), or is cut short") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"it is cut short or damaged ({error})"
        raise HohonetError(f"{file} cannot be read: {cause}") from None


def decode(picture: Image.Image, file: Readable, at_least: int | None = None) -> Image.Image:
    """In 8 bits, turned as its EXIF says. A JPEG comes smaller, which is quicker, while both sides stay `at_least`."""
    if picture.mode in ("F", "I"):
        raise HohonetError(f"{file} holds signed, 32-bit or floating-point values; save it with 8 or 16 bits")
    if at_least:
        picture.draft("RGB", (at_least, at_least))
    ImageOps.exif_transpose(picture, in_place=True)
    return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)) if picture.mode.startswith("I;16") else picture


def read_image(file: Readable, at_least: int | None = None) -> np.ndarray:
    """(H, W, 3) uint8."""
    with opened(file) as stored:
        picture = decode(stored, file, at_least)
        return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def read_values(file: Readable) -> np.ndarray:
    """A picture's numbers, unconverted: 16-bit depth, or the classes of a label map.

    A palette of colours gives its indices. A palette of greys gives the greys, since that is how PNG optimisers store
    a grey picture, in any order that they like.
    """
    with opened(file) as picture:
        values = np.array(picture)
        if picture.mode != "P":
            return values
        palette = np.reshape(picture.getpalette() or (), (-1, 3)).astype(np.uint8)
    if values.max() >= len(palette) or (palette != palette[:, :1]).any():
        return values
    return palette[:, 0][values]


def read_panorama(file: Readable, height: int | None = None) -> np.ndarray:
    """(H, 2H, 3) uint8, at its own size or at `height`."""
    image = check_panorama(read_image(file, at_least=height), file)
    return resize_image(image, height or len(image))


def resize_image(image: np.ndarray, height: int) -> np.ndarray:
    if image.shape[:2] == (height, 2 * height):
        return image
    interpolation = cv2.INTER_AREA if height < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, (2 * height, height), interpolation=interpolation)


def resize_nearest(values: np.ndarray, height: int) -> np.ndarray:
    """Resize depth or labels by the source pixel under each new pixel's centre, so that no value is invented."""
    if values.shape[:2] == (height, 2 * height):
        return values
    rows = (2 * np.arange(height) + 1) * values.shape[0] // (2 * height)
    columns = (2 * np.arange(2 * height) + 1) * values.shape[1] // (4 * height)
    return values.take(rows, axis=0).take(columns, axis=1)


def encode_image(pixels: np.ndarray, suffix: str, quality: int = 92) -> bytes:
    """RGB, grey or 16-bit pixels as the bytes of a file. `quality` is for JPEG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix.lower() in (".jpg", ".jpeg") else []
    _, encoded = cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels, options)
    return encoded.tobytes()


def write_image(path: Path, pixels: np.ndarray, quality: int = 92) -> None:
    write_bytes(path, encode_image(pixels, path.suffix, quality))
