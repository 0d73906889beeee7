"""The pairs that are trained on and scored, and the noise on their poses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose

# Either way, on each axis. They give the initial errors of the paper's Table II: 20° and 0.42 m on average.
MAX_TURN = math.radians(40)
MAX_SHIFT = 0.55


@dataclass(frozen=True, eq=False)
class Pair:
    """`pose` is the other camera's, and `joint` (N, 2) the floor that either sees: metres, in the anchor's frame."""

    anchor: Record
    other: Record
    pose: Pose
    joint: np.ndarray
    covisibility: float
    overlap: float
    official: bool

    @classmethod
    def of(cls, item: np.record, anchor: Record, other: Record) -> "Pair":
        pose = Pose(float(item.x), float(item.y), float(item.angle))
        scores = float(item.covisibility), float(item.overlap), bool(item.official)
        return cls(anchor, other, pose, item.joint.reshape(-1, 2), *scores)

    @property
    def id(self) -> str:
        return f"{self.anchor.id}+{self.other.id}"

    @property
    def layouts(self) -> tuple[Layout, Layout]:
        assert self.anchor.layout is not None
        assert self.other.layout is not None
        return self.anchor.layout, self.other.layout

    @property
    def camera_height(self) -> float:
        """The anchor's. It sets the scale of both views."""
        return self.layouts[0].camera_height


def list_pairs(cache: Cache, splits: Sequence[str], labels: Sequence[str]) -> Any:
    """A record array of the pairs whose panoramas are both in the splits. `a` and `b` are positions in the cache."""
    positions = cache.select(splits, having=labels)
    position_of = pd.Series(positions, cache.index["id"].iloc[positions])
    pairs = cache.table("pairs")
    pairs = pairs.assign(a=pairs["id_a"].map(position_of), b=pairs["id_b"].map(position_of)).dropna(subset=["a", "b"])
    if pairs.empty:
        raise HohonetError(f"{cache.folder} has no pair of panoramas of one room in {' or '.join(splits)}")
    columns = ["a", "b", "x", "y", "angle", "joint", "covisibility", "overlap", "official"]
    return pairs[columns].astype({"a": int, "b": int}).to_records(index=False)


def add_noise(pose: Pose, rng: np.random.Generator) -> Pose:
    x, y, angle = (rng.uniform(-1, 1, 3) * (MAX_SHIFT, MAX_SHIFT, MAX_TURN)).tolist()
    return Pose(pose.x + x, pose.y + y, pose.angle + angle)


def pose_vector(pose: Pose, camera_height: float) -> np.ndarray:
    """(3,) as PSMNet takes it."""
    return np.array([pose.x / camera_height, pose.y / camera_height, pose.angle], np.float32)
