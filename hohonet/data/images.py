"""Reading, resizing and writing pictures. Arrays are RGB, never BGR."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from hohonet.errors import HohonetError
from hohonet.files import write_bytes

MAX_PIXELS = 89_000_000
ASPECT_TOLERANCE = 0.01
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff")


class Readable(Protocol):
    """A `Path`, or a member of an archive."""

    def read_bytes(self) -> bytes: ...


@contextmanager
def _opened(file: Readable) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(file.read_bytes())) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError:
        raise HohonetError(f"{file} has more than {MAX_PIXELS // 10**6} megapixels; shrink it first") from None
    except UnidentifiedImageError:
        raise HohonetError(f"{file} is not a picture in a known format") from None
    except (OSError, SyntaxError) as error:
        raise HohonetError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_image(file: Readable, at_least: int | None = None) -> np.ndarray:
    """(H, W, 3) uint8. A JPEG is decoded smaller, which is quicker, while both sides stay `at_least` pixels."""
    with _opened(file) as picture:
        if at_least:
            picture.draft("RGB", (at_least, at_least))
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):
            return np.repeat((np.asarray(picture) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def read_values(file: Readable) -> np.ndarray:
    """A picture's stored numbers, unconverted: 16-bit depth, or the indices of a label map."""
    with _opened(file) as picture:
        return np.array(picture)


def check_panorama(pixels: np.ndarray, name: object) -> np.ndarray:
    height, width = pixels.shape[:2]
    if not height or abs(width / (2 * height) - 1) > ASPECT_TOLERANCE:
        raise HohonetError(f"{name} is {width}x{height}; a full 360° panorama is twice as wide as it is high")
    return pixels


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
    _, encoded = cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels, options)
    return encoded.tobytes()


def write_image(path: Path, pixels: np.ndarray, quality: int = 92) -> None:
    write_bytes(path, encode_image(pixels, path.suffix, quality))
