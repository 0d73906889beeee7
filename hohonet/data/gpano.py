"""Where a picture lies on the sphere and which way is up, from the GPano fields of its XMP or from its user."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

import cv2
import numpy as np

from hohonet.errors import HohonetError
from hohonet.geometry.rotation import orientation
from hohonet.geometry.sphere import ASPECT_TOLERANCE, check_size

NAMESPACE = "{http://ns.google.com/photos/1.0/panorama/}"
CROP = (
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
    "CroppedAreaImageWidthPixels",
    "CroppedAreaImageHeightPixels",
)
FULL_WIDTH, FULL_HEIGHT = "FullPanoWidthPixels", "FullPanoHeightPixels"
# Sizes are rounded to whole pixels when they are written, and again at each resizing.
ROUNDING = 2
# People know a field of view only roughly.
VIEW_TOLERANCE = 0.05


@dataclass(frozen=True)
class Window:
    """A part of a panorama, in units of the whole sphere's height, so that resizing the picture changes nothing."""

    left: float = 0.0
    top: float = 0.0
    width: float = 2.0
    height: float = 1.0

    def has_shape(self, width: int, height: int) -> bool:
        """Whether a picture of this size in pixels has the window's proportions."""
        return abs(width * self.height / self.width - height) <= max(ASPECT_TOLERANCE * height, 1)

    def size(self, height: int) -> tuple[int, int]:
        """The columns and rows that it fills in a panorama of this height."""
        left, top = self._corner(height)
        columns = min(max(round((self.left + self.width) * height) - left, 1), 2 * height)
        return columns, min(max(round((self.top + self.height) * height) - top, 1), height - top)

    def _corner(self, height: int) -> tuple[int, int]:
        return round(self.left * height), min(max(round(self.top * height), 0), height - 1)

    def place(self, values: np.ndarray, height: int, interpolation: int = cv2.INTER_AREA) -> np.ndarray:
        """An (H, 2H) panorama with `values` in this window and zeros around it."""
        (left, top), (columns, rows) = self._corner(height), self.size(height)
        part = cv2.resize(values, (columns, rows), interpolation=interpolation)
        if (rows, columns) == (height, 2 * height):
            return part
        panorama = np.zeros((height, 2 * height, *values.shape[2:]), values.dtype)
        panorama[top : top + rows, :columns] = part
        return np.roll(panorama, left, axis=1)


WHOLE = Window()


def parse_field_of_view(text: str | None) -> Window | None:
    """The window in the middle of the sphere whose size is given as degrees across and down, such as "360x100"."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)°?\s*[x×, ]\s*(\d+(?:\.\d+)?)°?\s*", str(text).lower())
    across, down = (float(degrees) / 180 for degrees in match.groups()) if match else (0, 0)
    if not (0 < across <= 2 and 0 < down <= 1):
        raise HohonetError(f"the field of view is '{text}'; give degrees across and down, up to 360x180")
    return Window(1 - across / 2, (1 - down) / 2, across, down)


def find_window(xmp: bytes, width: int, height: int, name: object, stated: Window | None = None) -> Window:
    """The window that a picture of this size shows: its metadata's crop, or else the `stated` one, or the sphere."""
    crop, sphere = find_crop(xmp, width, height, name)
    # Editors keep the tags when they pad a crop, or paint in what it lacks.
    if crop and (width, height) != (2 * sphere, sphere):
        if not crop.has_shape(width, height):
            raise HohonetError(
                f"{name} is {width}x{height}, but its GPano metadata describes {crop.width * sphere:g}x"
                f"{crop.height * sphere:g}: it was cropped or stretched afterwards. Use the original, or correct the "
                "metadata"
            )
        return crop
    if stated:
        if abs((down := stated.width * height / width) / stated.height - 1) > VIEW_TOLERANCE:
            raise HohonetError(
                f"{name} is {width}x{height}, so at {180 * stated.width:g}° across it is {180 * down:.0f}° high, "
                f"and not the {180 * stated.height:g}° of the field of view that was given"
            )
        return stated
    try:
        check_size(width, height, name)
    except HohonetError as error:
        raise HohonetError(f"{error}{_guess(width / height)}") from None
    return WHOLE


def _guess(aspect: float) -> str:
    """What a picture of another shape may be."""
    if abs(aspect - 1) < ASPECT_TOLERANCE:
        return ". If it is an over-under stereo pair, keep its upper half"
    stereo = ". If it is a side-by-side stereo pair, keep its left half" * (abs(aspect / 4 - 1) < ASPECT_TOLERANCE)
    band = f". If it is a band around the horizon, give its field of view, such as 360x{360 / aspect:.0f}"
    return stereo + band * (aspect > 2)


def find_crop(xmp: bytes, width: int, height: int, name: object) -> tuple[Window | None, float]:
    """The part of the sphere that the metadata names, if it is not all of it, and the sphere's height in pixels."""
    fields = _fields(xmp)
    if (projection := fields.get("ProjectionType", "").lower()) not in ("", "equirectangular"):
        raise HohonetError(f"{name} is a {projection} panorama; export it as an equirectangular one")
    if _number(fields, FULL_HEIGHT) > 0:
        fields.setdefault(FULL_WIDTH, str(2 * _number(fields, FULL_HEIGHT)))
    # Some stitchers write a crop's offsets and no sizes, for a picture that is the whole sphere.
    has_sizes = all(_number(fields, key) > 0 for key in (*CROP[2:], FULL_WIDTH))
    if fields.keys().isdisjoint(CROP) or (not has_sizes and WHOLE.has_shape(width, height)):
        return None, height

    def number(key: str, default: float = np.nan) -> float:
        if np.isnan(value := _number(fields, key, default)):
            raise HohonetError(f"the metadata of {name} has no number for GPano:{key}, so it cannot be placed")
        return value

    sphere = number(FULL_WIDTH) / 2
    columns, rows, full_height = number(CROP[2]), number(CROP[3]), number(FULL_HEIGHT, sphere)
    # Some phones give the height of a band around the horizon in place of the sphere's.
    left, top = number(CROP[0], 0), number(CROP[1], (full_height - rows) / 2) + (sphere - full_height) / 2
    slack = max(ASPECT_TOLERANCE * sphere, ROUNDING)
    if min(sphere, columns, rows) < 1 or max(columns / 2, top + rows) > sphere + slack or top < -slack:
        raise HohonetError(f"the GPano metadata of {name} puts it outside its own full panorama")
    if columns >= 2 * sphere - ROUNDING and rows >= sphere - ROUNDING:
        return None, sphere
    return Window(left / sphere % 2, top / sphere, columns / sphere, rows / sphere), sphere


def find_tagged_up(xmp: bytes) -> np.ndarray | None:
    """(3,) up in the picture's frame, as the camera's own sensor had it. None if the tags give no tilt."""
    fields = _fields(xmp)
    pitch, roll = np.radians([_number(fields, f"Pose{angle}Degrees", 0) for angle in ("Pitch", "Roll")])
    # Picture to world is Rz(-heading) Rx(pitch) Ry(roll), and the heading does not move the vertical.
    return orientation(0, pitch, roll)[:, 2] if abs(pitch) + abs(roll) > 0 else None


def _number(fields: dict[str, str], key: str, default: float = np.nan) -> float:
    """NaN for a field that holds no finite number."""
    try:
        value = float(fields.get(key, default))
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan


def _fields(xmp: bytes) -> dict[str, str]:
    """XMP may hold a field as an attribute or as an element."""
    # Writers pad the packet, or leave the remains of a longer one after it.
    packet = xmp.partition(b"<?xpacket end")[0].strip(b"\0 \t\r\n")
    try:
        elements = list(ElementTree.fromstring(packet).iter())
    except (ElementTree.ParseError, LookupError, ValueError):  # the last two are for encodings that it lacks
        return {}
    pairs = (pair for element in elements for pair in (*element.items(), (element.tag, element.text or "")))
    return {key.removeprefix(NAMESPACE): text.strip() for key, text in pairs if key.startswith(NAMESPACE)}
