"""Cutting the horizon into straight walls.

Along a wall, nearness (1 / distance) is `line · heading(longitude)`: linear in the line's two numbers. Running sums
then give the least-squares wall of any run of columns at once, and dynamic programming picks the best cuts.
"""

from dataclasses import dataclass

import numpy as np

from hohonet.geometry import sphere
from hohonet.geometry.snapping import room_yaw, snap

SNAP_TOLERANCE = np.radians(12)
# A wall off the room's axes must explain this much more, in units of the price of a wall.
SLANT_PRICE = 1.0
# Once the cuts are settled it must explain more still. As a price in the search, this would turn slants into stairs.
SLANT_PROOF = 8.0


@dataclass(frozen=True)
class Walls:
    """Wall i is the line `lines[i] · p = 1`, seen from column `starts[i]` up to the next wall's start."""

    starts: np.ndarray
    lines: np.ndarray

    def nearness(self, longitude: np.ndarray) -> np.ndarray:
        """(W,) the inverse distance to each column's wall."""
        lines = self.lines.repeat(np.diff(self.starts, append=len(longitude)), axis=0)
        return (lines * sphere.heading(longitude)).sum(axis=1)


def find_walls(
    longitude: np.ndarray,
    nearness: np.ndarray,
    weight: np.ndarray,
    cuts: np.ndarray,
    price: np.ndarray,
    *,
    square: bool = True,
) -> Walls:
    """The walls with the least weighted squared error plus the `price` of each cut that is used.

    `cuts` are the rising columns at which a wall may start; the first is 0, and is always used.
    With `square`, walls go onto the room's axes wherever that costs little.
    """
    x, y = sphere.heading(longitude).T
    terms = weight * np.stack([x * x, x * y, y * y, x * nearness, y * nearness, nearness * nearness])
    running = np.pad(np.add.reduceat(terms, cuts, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    # Every run of columns between two cuts, ordered by its end and then by its start.
    end, start = np.tril_indices(len(cuts) + 1, -1)
    xx, xy, yy, xn, yn, nn = running[:, end] - running[:, start]

    # The ridge makes a wall of one column face the camera.
    ridge = 1e-8 * (xx + yy) + 1e-12 * running[[0, 2], -1].sum()
    free = np.stack([(yy + ridge) * xn - xy * yn, (xx + ridge) * yn - xy * xn], axis=1)
    free /= ((xx + ridge) * (yy + ridge) - xy * xy)[:, None]
    free_error = nn - free[:, 0] * xn - free[:, 1] * yn
    runs = _cheapest_runs(free_error + price[start], len(cuts))
    if not square:
        return Walls(cuts[start[runs]], free[runs])

    # A wall tells its direction by how widely its columns spread.
    certainty = (xx * yy - xy * xy)[runs].clip(0) / (xx + yy + ridge)[runs]
    facing = sphere.longitude_of(free)
    axis, near_axis = snap(facing, room_yaw(facing[runs], np.sqrt(certainty)), SNAP_TOLERANCE)
    a, b = np.sin(axis), np.cos(axis)
    reach = (a * xn + b * yn) / (a * a * xx + 2 * a * b * xy + b * b * yy + ridge)
    square_error = np.where(near_axis, nn - reach * (a * xn + b * yn), np.inf)
    runs = _cheapest_runs(np.minimum(square_error, free_error + SLANT_PRICE) + price[start], len(cuts))
    squared = np.stack([a[runs], b[runs]], axis=1) * reach[runs, None]
    on_axis = square_error[runs] <= free_error[runs] + SLANT_PROOF
    return Walls(cuts[start[runs]], np.where(on_axis[:, None], squared, free[runs]))


def _cheapest_runs(cost: np.ndarray, count: int) -> np.ndarray:
    """The indices of the runs that cover all `count` stretches at the least total cost."""
    total, choice = np.zeros(count + 1), [0]
    for end in range(1, count + 1):
        first = end * (end - 1) // 2
        options = total[:end] + cost[first : first + end]
        choice.append(int(options.argmin()))
        total[end] = options[choice[-1]]
    runs, end = [], count
    while end:
        runs.append(end * (end - 1) // 2 + choice[end])
        end = choice[end]
    return np.array(runs[::-1])
