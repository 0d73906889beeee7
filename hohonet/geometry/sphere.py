"""The sphere as a panorama shows it: converting between pixels, angles and rays, and checking a panorama's shape.

Angles are radians. Longitude is 0 at the image centre and grows to the right; latitude is 0 on the horizon and grows
upward. Pixel centres are at integers. Rays have x right, y forward and z up.
"""

import numpy as np
from numpy.typing import ArrayLike

from hohonet.errors import HohonetError

ASPECT_TOLERANCE = 0.01


def column_to_longitude(column: ArrayLike, width: int) -> np.ndarray:
    """The longitudes of columns (...,) of a panorama of this width. Its edges are at ±π."""
    return ((np.asarray(column) + 0.5) / width - 0.5) * (2 * np.pi)


def row_to_latitude(row: ArrayLike, height: int) -> np.ndarray:
    """The latitudes of rows (...,) of a panorama of this height. Its top edge is at π/2."""
    return (0.5 - (np.asarray(row) + 0.5) / height) * np.pi


def longitude_to_column(longitude: ArrayLike, width: int) -> np.ndarray:
    """The fractional columns of longitudes (...,) in a panorama of this width."""
    return (np.asarray(longitude) / (2 * np.pi) + 0.5) * width - 0.5


def latitude_to_row(latitude: ArrayLike, height: int) -> np.ndarray:
    """The fractional rows of latitudes (...,) in a panorama of this height."""
    return (0.5 - np.asarray(latitude) / np.pi) * height - 0.5


def longitudes(width: int) -> np.ndarray:
    """(W,) the longitude of each column."""
    return column_to_longitude(np.arange(width), width)


def latitudes(height: int) -> np.ndarray:
    """(H,) the latitude of each row."""
    return row_to_latitude(np.arange(height), height)


def wrap_angle(angle: ArrayLike) -> np.ndarray:
    """The same angle in [-π, π)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


def heading(longitude: ArrayLike) -> np.ndarray:
    """(..., 2) the unit directions on the floor plan of longitudes (...,)."""
    return np.stack([np.sin(longitude), np.cos(longitude)], axis=-1)


def longitude_of(points: np.ndarray) -> np.ndarray:
    """(...,) the longitude of points (..., 2) or (..., 3)."""
    return np.arctan2(points[..., 0], points[..., 1])


def angles_to_rays(longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """(..., 3) the unit rays at these longitudes and latitudes, which broadcast.

    >>> angles_to_rays([0, np.pi / 2], 0).round(2).tolist()  # ahead, and to the right
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]
    """
    level = np.cos(latitude)
    return np.stack(np.broadcast_arrays(level * np.sin(longitude), level * np.cos(longitude), np.sin(latitude)), -1)


def rays_to_angles(rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of rays (..., 3) of any length."""
    return longitude_of(rays), np.arctan2(rays[..., 2], np.sqrt(rays[..., 0] ** 2 + rays[..., 1] ** 2))


def pixel_rays(height: int, rows: slice = slice(None)) -> np.ndarray:
    """(H, 2H, 3) float32, the unit ray of each pixel; or only of those in `rows`."""
    return angles_to_rays(longitudes(2 * height).astype(np.float32), latitudes(height).astype(np.float32)[rows, None])


def rays_to_pixels(rays: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The column and row at which rays (..., 3) meet an (H, 2H) panorama."""
    longitude, latitude = rays_to_angles(rays)
    return longitude_to_column(longitude, 2 * height), latitude_to_row(latitude, height)


def check_rgb(image: ArrayLike) -> np.ndarray:
    """Return `image` as an array, or raise `HohonetError` unless it is a whole (H, 2H, 3) uint8 panorama."""
    image = np.asarray(image)
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise HohonetError(f"a picture must be an (H, 2H, 3) uint8 RGB array, not {image.dtype} of shape {image.shape}")
    return check_panorama(image, "the picture")


def check_panorama(pixels: np.ndarray, name: object) -> np.ndarray:
    """Return `pixels`, (H, W) or (H, W, C), or raise an error about `name` unless W is about 2H."""
    check_size(pixels.shape[1], pixels.shape[0], name)
    return pixels


def check_size(width: int, height: int, name: object) -> None:
    """Raise `HohonetError` about `name` unless the width is twice the height, to within 1%."""
    if not height or abs(width / (2 * height) - 1) > ASPECT_TOLERANCE:
        raise HohonetError(f"{name} is {width}x{height}; a full 360° panorama is twice as wide as it is high")
