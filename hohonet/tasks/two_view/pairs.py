"""The pairs that are trained on and scored, the noise on their poses, and the samples that are made of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hohonet.data.augment import Augmentation, Batch, move_layout
from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import orientation
from hohonet.models.network import Architecture, Network
from hohonet.tasks.objective import Objective

# Either way, on each axis. They give the initial errors of the paper's Table II: 20° and 0.42 m on average.
MAX_TURN = math.radians(40)
MAX_SHIFT = 0.55
PER_VIEW = ("image", "inverse", "gamma")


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
    """(3,) as a two-view network takes it: x and y in camera heights, then the angle in radians."""
    return np.array([pose.x / camera_height, pose.y / camera_height, pose.angle], np.float32)


class TwoViewObjective(Objective):
    """Samples pairs, each with its true `pose` and a `rough` one (3,). A two-view method adds targets and losses."""

    label = "layout"
    tables = ("pairs",)

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        if augmentation.tilt:
            raise HohonetError("a floor view needs an upright panorama, so augment.tilt must be 0")
        super().__init__(config, augmentation)
        self.roll = Augmentation(roll=augmentation.roll)

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        return list_pairs(cache, splits, self.labels)

    def sample(self, cache: Cache, item: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Either panorama may be the anchor. The room is flipped and stretched as one; each camera turns alone."""
        height = self.config.height
        pair = Pair.of(item, *(cache.read(position, height, self.labels) for position in (item.a, item.b)))
        if rng.random() < 0.5:
            back = pair.pose.inverse()
            pair = replace(pair, anchor=pair.other, other=pair.anchor, pose=back, joint=back.apply(pair.joint))
        matrix = self.augmentation.draw_matrix(rng, 2 * height, pair.layouts[0])
        roll = self.roll.draw_matrix(rng, 2 * height)
        angle = np.sign(np.linalg.det(matrix)) * pair.pose.angle + np.arctan2(roll[1, 0], roll[0, 0])
        x, y = matrix[:2, :2] @ (pair.pose.x, pair.pose.y)
        pose = Pose(x, y, angle)
        matrices = np.stack([matrix, orientation(yaw=-angle) @ matrix @ orientation(yaw=pair.pose.angle)])
        layouts = [move_layout(layout, moved) for layout, moved in zip(pair.layouts, matrices, strict=True)]
        values = {
            "inverse": np.linalg.inv(matrices),
            "gamma": [self.augmentation.draw_gamma(rng) for _ in layouts],
            "pose": pose_vector(pose, pair.camera_height),
            "rough": pose_vector(add_noise(pose, rng), pair.camera_height),
        } | self.pair_targets(layouts, pair.joint @ matrix[:2, :2].T / pair.camera_height)
        images = {"image": np.stack([pair.anchor.image, pair.other.image])}
        return images | {name: np.asarray(value, np.float32) for name, value in values.items()}

    def pair_targets(self, layouts: Sequence[Layout], joint: np.ndarray) -> dict[str, Any]:
        """Further targets, from each camera's augmented room and the `joint` floor (N, 2) in camera heights."""
        return {}

    def augment(self, batch: Batch) -> Batch:
        """`input` holds the anchors, then the other views."""
        return super().augment(batch | {name: torch.cat(batch[name].unbind(1)) for name in PER_VIEW})

    def forward(self, model: Network, batch: Batch) -> dict[str, Tensor]:
        return model(*batch["input"].chunk(2), batch["rough"])
