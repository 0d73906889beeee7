"""Reading, resizing and writing pictures. Arrays are RGB, never BGR."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from hohonet.errors import HohonetError
from hohonet.files import write_bytes
from hohonet.geometry.sphere import check_size

MAX_PIXELS = 170_000_000
# Turning a picture into an array takes three copies of it, so a large one is taken in strips of this many pixels.
STRIP_PIXELS = 2**22
# `.insp` is Insta360's name for a JPEG, and `.hif` Canon's and Sony's for HEIC.
SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff"),
    *(".jpe", ".jfif", ".insp", ".avif", ".heic", ".heif", ".hif", ".bmp", ".jp2"),
)
FORMATS = "JPEG, PNG, WebP, TIFF, AVIF, HEIC or BMP"
SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

register_heif_opener(thumbnails=False)

# Pillow warns from 89 megapixels, which 360° cameras exceed, and of damage that `opened` goes on to name.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


class Readable(Protocol):
    """A file whose bytes can be read: a `Path`, or a `SourceFile`, which may be inside an archive."""

    def read_bytes(self) -> bytes:
        """The file's whole content."""


@contextmanager
def opened(file: Readable) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Whatever goes wrong with it in this block becomes a `HohonetError`."""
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


def turned_size(picture: Image.Image) -> tuple[int, int]:
    """The width and height that a picture, not yet decoded, has once it is turned as its EXIF says."""
    # Pillow gives a TIFF's size as it will be once turned, and the other formats' as they are stored.
    sideways = picture.format != "TIFF" and picture.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
    return (picture.height, picture.width) if sideways else picture.size


def decode(picture: Image.Image, file: Readable, at_least: int | None = None) -> Image.Image:
    """Decode an opened picture to 8 bits, turned as its EXIF says.

    With `at_least`, a JPEG is decoded smaller, which is quicker, as long as both sides keep that many pixels.
    """
    if picture.mode in ("F", "I"):
        raise HohonetError(f"{file} holds signed, 32-bit or floating-point values; save it with 8 or 16 bits")
    if at_least:
        picture.draft("RGB", (at_least, at_least))
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):
        return Image.fromarray(_in_strips(picture, lambda strip: (np.asarray(strip) >> 8).astype(np.uint8)))
    return picture


def as_rgb(picture: Image.Image) -> np.ndarray:
    """(H, W, 3) uint8, the pixels of a decoded picture in any mode."""
    # Pillow warns if a palette's transparency is dropped in one step.
    picture = picture.convert("RGBA") if picture.mode == "P" else picture
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def scaled(
    picture: Image.Image, size: tuple[int, int], pixels_of: Callable[[Image.Image], np.ndarray] = as_rgb
) -> np.ndarray:
    """Resize `pixels_of(picture)` to this width and height, as `resize_image` would, with no copy of a large one."""
    width, height = size
    if height >= picture.height or width > picture.width or picture.width * picture.height <= 4 * STRIP_PIXELS:
        return _resize(_in_strips(picture, pixels_of), size)
    factor, left_over = divmod(picture.height, height)
    if not left_over:
        return _in_strips(picture, lambda strip: _resize(pixels_of(strip), (width, strip.height // factor)), factor)

    def narrowed(strip: Image.Image) -> np.ndarray:
        # OpenCV too averages along the rows first, and in float32.
        return cv2.resize(pixels_of(strip).astype(np.float32), (width, strip.height), interpolation=cv2.INTER_AREA)

    return np.rint(_resize(_in_strips(picture, narrowed), size)).astype(np.uint8)


def _in_strips(picture: Image.Image, pixels_of: Callable[[Image.Image], np.ndarray], factor: int = 1) -> np.ndarray:
    """The pixels of each strip, joined. `pixels_of` gives one row for each `factor` of the strip's."""
    rows = factor * max(STRIP_PIXELS // (picture.width * factor), 1)
    joined = np.empty(0)
    for top in range(0, picture.height, rows):
        strip = pixels_of(picture.crop((0, top, picture.width, min(top + rows, picture.height))))
        joined = joined if top else np.empty((picture.height // factor, *strip.shape[1:]), strip.dtype)
        joined[top // factor :][: len(strip)] = strip
    return joined


def read_image(file: Readable, at_least: int | None = None) -> np.ndarray:
    """Read any picture as (H, W, 3) uint8 RGB. `at_least` is as for `decode`."""
    with opened(file) as stored:
        return _in_strips(decode(stored, file, at_least), as_rgb)


def read_values(file: Readable) -> np.ndarray:
    """Read a picture's numbers unconverted, (H, W) or (H, W, C): 16-bit depth, or the classes of a label map.

    A palette of colours gives its indices. A palette of greys gives the greys, since that is how PNG optimisers store
    a grey picture, in any order that they like.
    """
    with opened(file) as picture:
        values = _in_strips(picture, np.asarray)
        if picture.mode != "P":
            return values
        palette = np.reshape(picture.getpalette() or (), (-1, 3)).astype(np.uint8)
    if values.max() >= len(palette) or (palette != palette[:, :1]).any():
        return values
    return palette[:, 0][values]


def read_panorama(file: Readable, height: int | None = None) -> np.ndarray:
    """Read a dataset's panorama as (H, 2H, 3) uint8, at its own size or at `height`. `photos` reads a user's."""
    with opened(file) as stored:
        picture = decode(stored, file, at_least=height)
        check_size(*picture.size, file)
        height = height or picture.height
        return scaled(picture, (2 * height, height))


def resize_image(image: np.ndarray, height: int) -> np.ndarray:
    """Resize a picture to (height, 2 * height), by averaging if it shrinks."""
    return _resize(image, (2 * height, height))


def _resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[1] < len(image) else cv2.INTER_LINEAR)


def resize_nearest(values: np.ndarray, height: int) -> np.ndarray:
    """Resize depth or labels by the source pixel under each new pixel's centre, so that no value is invented."""
    if values.shape[:2] == (height, 2 * height):
        return values
    rows = (2 * np.arange(height) + 1) * values.shape[0] // (2 * height)
    columns = (2 * np.arange(2 * height) + 1) * values.shape[1] // (4 * height)
    return values.take(rows, axis=0).take(columns, axis=1)


def encode_image(pixels: np.ndarray, suffix: str, quality: int = 92) -> bytes:
    """Encode RGB, RGBA, grey or 16-bit pixels as a file of the kind that `suffix` names. `quality` is for JPEG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix.lower() in (".jpg", ".jpeg") else []
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA if pixels.shape[2] == 4 else cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def write_image(path: Path, pixels: np.ndarray, quality: int = 92) -> None:
    """Write pixels, as `encode_image` takes them, in the format that the path's suffix names."""
    write_bytes(path, encode_image(pixels, path.suffix, quality))
