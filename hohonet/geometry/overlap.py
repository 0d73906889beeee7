"""How much of one room several cameras share. Layouts are what each camera sees; poses are on a common plan."""

from collections.abc import Sequence

import numpy as np
import shapely

from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout, wall_distances
from hohonet.geometry.pose import Pose

RAYS = 256
# In camera heights. A point on a shared wall lies on the other view's outline, so it needs some room.
WALL_TOLERANCE = 0.01
# Metres. Two copies of one wall differ by rounding, which litters their union with corners.
SEAM = 1e-3


def covisibility(layouts: Sequence[Layout], poses: Sequence[Pose]) -> np.ndarray:
    """(N, N) the share of one camera's horizon whose wall the other sees too, averaged over both directions."""
    longitude = sphere.longitudes(RAYS)
    rays = sphere.heading(longitude)
    distances = np.nan_to_num([wall_distances([layout.floor], longitude) for layout in layouts], posinf=0)
    hits = np.stack([pose.apply(rays * distance[:, None]) for pose, distance in zip(poses, distances, strict=True)])
    tolerance = [WALL_TOLERANCE * layout.camera_height for layout in layouts]
    views = shapely.buffer(_on_plan(layouts, poses), tolerance, join_style="bevel")
    seen = np.stack([shapely.intersects_xy(view, hits[..., 0], hits[..., 1]).mean(axis=1) for view in views])
    return (seen + seen.T) / 2


def joint_floors(
    layouts: Sequence[Layout], poses: Sequence[Pose], first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of P pairs of indices, `first` and `second`, the two floors' IoU and their union as a shapely shape."""
    views = _on_plan(layouts, poses)
    unions = shapely.union(views[first], views[second])
    areas = shapely.area(views)
    return ((areas[first] + areas[second]) / shapely.area(unions) - 1).clip(0, 1), shapely.simplify(unions, SEAM)


def _on_plan(layouts: Sequence[Layout], poses: Sequence[Pose]) -> np.ndarray:
    floors = [shapely.Polygon(pose.apply(layout.floor)) for layout, pose in zip(layouts, poses, strict=True)]
    return shapely.make_valid(floors, method="structure", keep_collapsed=False)
