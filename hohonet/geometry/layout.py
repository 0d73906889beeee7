"""A room as a floor polygon between two heights, and what a camera sees of it.

The camera is at the origin of the floor plan. A ring is an (N, 2) polygon whose first point is not repeated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from hohonet.errors import HohonetError
from hohonet.geometry import sphere

ASSUMED_CAMERA_HEIGHT = 1.6
CORNER_FILE_HEIGHT = 512
# A network's raw outline has a corner in each column, which makes 2,048 for the largest network.
MAX_CORNERS = 4096
# A ray through a corner must not slip between its two walls.
CORNER_SLACK = 1e-9
# Rays meet walls in batches of this many pairs, so that memory does not grow with the square of the corners.
MAX_PAIRS = 2**20


@dataclass(frozen=True, eq=False)
class Layout:
    """A room: a flat floor and ceiling, joined by vertical walls.

    `floor` is (N, 2) metres around the camera, x right and y forward, and is stored clockwise from above. `height` is
    floor to ceiling. One picture fixes a room only up to scale: `scale_assumed` says that `camera_height` is a guess.

    >>> room = Layout(np.array([(-2, -1), (-2, 3), (2, 3), (2, -1)]), height=2.8)
    >>> room.polygon.area, room.at_camera_height(0.8).polygon.area
    (16.0, 4.0)
    >>> room.boundary(1024).shape, room.depth(512).shape
    ((2, 1024), (512, 1024))
    """

    floor: np.ndarray
    height: float
    camera_height: float = ASSUMED_CAMERA_HEIGHT
    scale_assumed: bool = True

    def __post_init__(self) -> None:
        floor = np.array(self.floor, dtype=np.float64)
        if floor.ndim != 2 or floor.shape[1] != 2 or len(floor) < 3 or not np.isfinite(floor).all():
            raise HohonetError(f"a floor needs three or more finite (x, y) corners, not an array of {floor.shape}")
        if len(floor) > MAX_CORNERS:
            raise HohonetError(f"a floor may have at most {MAX_CORNERS:,} corners, not {len(floor):,}")
        if not 0 < self.camera_height < self.height < np.inf:
            raise HohonetError(f"a camera at {self.camera_height:g} m is not inside a room {self.height:g} m high")
        if shapely.is_ccw(shapely.linearrings(floor)):
            floor = floor[::-1].copy()
        floor.flags.writeable = False
        object.__setattr__(self, "floor", floor)

    @classmethod
    def from_corners(
        cls, corners: ArrayLike, camera_height: float | None = None, image_height: int = CORNER_FILE_HEIGHT
    ) -> "Layout":
        """The room whose corners are these (2N, 2) pixels, as in `.layout.txt`: column and row, ceiling then floor.

        The pixels are of a panorama `image_height` high. Without `camera_height`, in metres, 1.6 is assumed.

        >>> corners = [(column, row) for column in (127.5, 383.5, 639.5, 895.5) for row in (127.5, 383.5)]
        >>> room = Layout.from_corners(corners, camera_height=1.5)  # each is 45° above or below the horizon
        >>> round(room.height, 2), round(room.polygon.area, 2)
        (3.0, 4.5)
        """
        pixels = np.asarray(corners, dtype=np.float64)
        if pixels.ndim != 2 or pixels.shape[1] != 2 or len(pixels) < 6 or len(pixels) % 2:
            raise HohonetError(f"corners must be three or more (ceiling, floor) pairs of pixels, not {pixels.shape}")
        up = sphere.row_to_latitude(pixels[0::2, 1], image_height)
        down = -sphere.row_to_latitude(pixels[1::2, 1], image_height)
        if not ((up > 0) & (down > 0) & (up < np.pi / 2) & (down < np.pi / 2)).all():
            raise HohonetError(
                "corners must alternate between the ceiling, above the horizon, and the floor, below it, "
                f"in the pixels of a {2 * image_height}x{image_height} image"
            )
        camera = ASSUMED_CAMERA_HEIGHT if camera_height is None else camera_height
        distance = camera / np.tan(down)
        floor = sphere.heading(sphere.column_to_longitude(pixels[1::2, 0], 2 * image_height)) * distance[:, None]
        return cls(floor, camera + float(np.mean(distance * np.tan(up))), camera, camera_height is None)

    def to_corners(self, image_height: int = CORNER_FILE_HEIGHT) -> np.ndarray:
        """(2N, 2) the column and row of each corner, ceiling then floor, in a panorama `image_height` high."""
        column = sphere.longitude_to_column(sphere.longitude_of(self.floor), 2 * image_height)
        rows = sphere.latitude_to_row(-self._angles(np.hypot(*self.floor.T)), image_height)
        return np.stack([column.repeat(2), rows.T.ravel()], axis=1)

    @property
    def polygon(self) -> shapely.Polygon:
        """The floor as a shapely polygon, with its `area` and `length`."""
        return shapely.Polygon(self.floor)

    @property
    def ceiling_above_camera(self) -> float:
        """Metres from the camera up to the ceiling."""
        return self.height - self.camera_height

    def at_camera_height(self, camera_height: float | None = None) -> "Layout":
        """The room rescaled so that it looks the same from a camera at this height; by default the assumed 1.6 m."""
        camera = ASSUMED_CAMERA_HEIGHT if camera_height is None else camera_height
        factor = camera / self.camera_height
        return Layout(self.floor * factor, self.height * factor, camera, camera_height is None)

    def visible(self) -> "Layout":
        """The part of the room that no wall hides from the camera."""
        return replace(self, floor=visible_ring([self.floor]))

    def boundary(self, width: int) -> np.ndarray:
        """(2, W) where each column's nearest wall meets the ceiling and the floor: radians, positive downward."""
        longitude = sphere.longitudes(width)
        distance = wall_distances([self.floor], longitude)
        if (seen := np.isfinite(distance)).all():
            return self._angles(distance)
        # Some labels put the camera outside the room. The authors' scorer bridges the columns with no wall.
        if not seen.any():
            return self._angles(np.full(width, np.hypot(*self.floor.T).min()))
        angles = self._angles(distance[seen])
        return np.stack([np.interp(longitude, longitude[seen], angle, period=2 * np.pi) for angle in angles])

    def depth(self, height: int) -> np.ndarray:
        """(H, 2H) float32, the ray distance in metres to the empty room, for a panorama `height` pixels high."""
        latitude = sphere.latitudes(height)
        with np.errstate(divide="ignore"):
            to_plane = np.where(latitude > 0, self.ceiling_above_camera, self.camera_height) / np.abs(np.sin(latitude))
        to_wall = (self.camera_height / np.tan(self.boundary(2 * height)[1])).astype(np.float32)
        depth = np.outer((1 / np.cos(latitude)).astype(np.float32), to_wall)
        return np.minimum(depth, to_plane.astype(np.float32)[:, None], out=depth)

    def _angles(self, distance: np.ndarray) -> np.ndarray:
        return np.stack([-np.arctan2(self.ceiling_above_camera, distance), np.arctan2(self.camera_height, distance)])


def visible_corners(layout: Layout) -> np.ndarray:
    """(N,) bool, whether the camera sees each corner of the floor."""
    return unhidden(layout.floor, layout.floor)


def wall_distances(rings: Sequence[np.ndarray], longitude: np.ndarray) -> np.ndarray:
    """(W,) the distance to the rings' nearest wall along each longitude (W,); infinite where there is none."""
    step = max(MAX_PAIRS // max(sum(map(len, rings)), 1), 1)
    if len(longitude) > step:
        return np.concatenate(
            [wall_distances(rings, longitude[at : at + step]) for at in range(0, len(longitude), step)]
        )
    # Arrays are (walls, W): NumPy is slow along a short last axis.
    start = np.concatenate(rings).T[..., None]
    along = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]).T[..., None] - start
    x, y = np.sin(longitude), np.cos(longitude)
    with np.errstate(divide="ignore", invalid="ignore"):
        inverse = 1 / (x * along[1] - y * along[0])
        distance = (start[0] * along[1] - start[1] * along[0]) * inverse
        share = (start[0] * y - start[1] * x) * inverse
    hit = (distance > 0) & (share >= -CORNER_SLACK) & (share <= 1 + CORNER_SLACK)
    return np.where(hit, distance, np.inf).min(axis=0)


def unhidden(ring: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N,) whether no other wall stands before each of the points (N, 2) on the ring."""
    return np.hypot(*points.T) <= 1.001 * wall_distances([ring], sphere.longitude_of(points))


def visible_ring(rings: Sequence[np.ndarray]) -> np.ndarray:
    """(M, 2) the ring around what is in sight of a room, which is given as its outline and any islands.

    Where one wall hides another, the ring has an occlusion edge, which points at the camera.
    """
    corners = sphere.longitude_of(np.concatenate(rings))
    longitude = np.unique(np.concatenate([corners - 1e-7, corners + 1e-7]))
    distance = wall_distances(rings, longitude)
    points = sphere.heading(longitude) * np.where(np.isfinite(distance), distance, 0)[:, None]
    return np.array(shapely.simplify(shapely.Polygon(points), 1e-4).exterior.coords[:-1])
