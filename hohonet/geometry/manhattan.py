"""The Manhattan post-processing of HorizonNet and HoHoNet: the protocol behind their published layout scores."""

from dataclasses import dataclass

import numpy as np
import shapely

from hohonet.geometry import sphere
from hohonet.geometry.fitting import boundary_slopes, corner_probability, peaks
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout
from hohonet.geometry.pose import Pose

PEAK_WINDOW = 0.025  # of the horizon
PEAK_THRESHOLD = 0.05
VOTE_SPAN = 0.1 * ASSUMED_CAMERA_HEIGHT
VOTE_QUORUM = 0.4
# Far more than any room has. A signal with more peaks is noise.
MAX_WALLS = 100


@dataclass
class _Wall:
    """The line on which coordinate `axis` (0 is x) equals `position`, seen between two rays."""

    axis: int
    position: float
    fixed: bool = True
    score: float = 0.0
    postponed: bool = False
    points: np.ndarray | None = None
    rays: np.ndarray | None = None

    def square_at(self, end: int) -> "_Wall":
        """The perpendicular wall through the point where this one begins (0) or ends (1)."""
        assert self.rays is not None
        ray = self.rays[end]
        return _Wall(1 - self.axis, self.position * ray[1 - self.axis] / (ray[self.axis] or 1e-9))


def fit_manhattan(boundary: np.ndarray, corner: np.ndarray, yaw: float = 0.0) -> Layout:
    """A room with every wall on an axis, from (2, W) radians and (W,) corner probability; the camera is at 1.6 m.

    `yaw` is the longitude of the room's y axis. Where the walls would cross, the result is a box.
    """
    rise, drop = boundary_slopes(boundary)
    width = len(rise)
    corner = corner_probability(corner, width)
    ceiling = ASSUMED_CAMERA_HEIGHT / _middle_mean(drop / rise)
    rays = sphere.heading(sphere.longitudes(width) - yaw)
    points = rays * (ceiling / rise)[:, None]
    found = peaks(corner, max(round(PEAK_WINDOW * width), 3))
    found = found[corner[found] != corner[found - 1]]  # a flat top is one corner

    cuts = np.sort(found[corner[found] > PEAK_THRESHOLD][:MAX_WALLS])
    walls = [_vote(points[columns], rays[[columns[0], (columns[-1] + 1) % width]]) for columns in _runs(cuts, width)]
    floor = _corners(_settle(walls)) if len(walls) > 2 else None
    if floor is None and len(found) >= 4:
        floor = _box(points, _runs(np.sort(found[:4]), width), behind=int(rays[:, 1].argmin()))
    if floor is None:
        floor = shapely.get_coordinates(shapely.box(*np.percentile(points, [10, 90], axis=0).ravel()))[:-1]
    return Layout(Pose(angle=-yaw).apply(floor), ASSUMED_CAMERA_HEIGHT + ceiling)


def _middle_mean(values: np.ndarray) -> float:
    low, high = np.percentile(values, [25, 75])
    return float(values[(low <= values) & (values <= high)].mean())


def _runs(cuts: np.ndarray, width: int) -> list[np.ndarray]:
    """The columns from each cut to the next, starting with the run that crosses the picture's edge."""
    starts = np.append(cuts[-1:] - width, cuts[:-1])
    return [np.arange(start, end) % width for start, end in zip(starts, cuts, strict=True)]


def _vote(points: np.ndarray, rays: np.ndarray) -> _Wall:
    """The axis on which more of the points agree; in a tie, the one along which they spread less."""
    ballots = []
    for axis, values in enumerate(np.sort(points, axis=0).T):
        share = (np.searchsorted(values, values + VOTE_SPAN) - np.arange(len(values))).max() / len(values)
        middle = np.median(values)
        ballots.append((share if share >= VOTE_QUORUM else 0, -np.abs(values - middle).mean(), axis, middle))
    score, _, axis, position = max(ballots)
    return _Wall(axis, position, fixed=False, score=score, points=points, rays=rays)


def _settle(walls: list[_Wall]) -> list[_Wall]:
    """Fix the walls from the surest down, adding or turning walls so that the axes alternate."""
    while waiting := [index for index, wall in enumerate(walls) if not wall.fixed]:
        index = max(waiting, key=lambda index: (not walls[index].postponed, walls[index].score))
        before, wall, after = walls[index - 1], walls[index], walls[(index + 1) % len(walls)]
        wall.fixed = True
        if before.fixed and after.fixed:
            if before.axis != after.axis:
                walls[index : index + 1] = [before.square_at(1), after.square_at(0)]
            elif wall.axis == before.axis:
                assert wall.points is not None
                wall.axis = 1 - wall.axis
                wall.position = float(wall.points[:, wall.axis].mean())
        elif any(other.fixed and other.axis == wall.axis for other in (before, after)):
            if not wall.postponed:
                wall.fixed, wall.postponed = False, True
            elif before.fixed:
                walls.insert(index, before.square_at(1))
            else:
                walls.insert((index + 1) % len(walls), after.square_at(0))
    return walls


def _box(points: np.ndarray, runs: list[np.ndarray], behind: int) -> np.ndarray | None:
    """Four walls on alternate axes; the one behind the camera lies across y."""
    back = next(index for index, columns in enumerate(runs) if behind in columns)
    axes = [(index - back + 1) % 2 for index in range(4)]
    return _corners([_Wall(axis, float(np.median(points[run, axis]))) for axis, run in zip(axes, runs, strict=True)])


def _corners(walls: list[_Wall]) -> np.ndarray | None:
    corners = np.zeros((len(walls), 2))
    for index, wall in enumerate(walls):
        corners[[index - 1, index], wall.axis] = wall.position
    # A room narrower than this is a rounding error, and may not stay valid when it is turned back.
    return corners if (room := shapely.Polygon(corners)).is_valid and shapely.minimum_clearance(room) > 1e-9 else None
