"""What `mlflow.pyfunc.load_model` gives. Logged models name this module, so it keeps its place."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hohonet.data.photos import Photo
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.sphere import check_rgb
from hohonet.inference.merge import merge_panoramas
from hohonet.inference.predictor import Predictor
from hohonet.inference.views import View
from hohonet.models.loading import load_model
from hohonet.models.network import Network


class OneView:
    """It predicts as scores are computed: in float32, with no alignment, and with black taken as photographed."""

    def __init__(self, path: Path) -> None:
        self.predictor = Predictor(path, precision="fp32", align="off")

    def predict(self, batch: Any) -> dict[str, np.ndarray]:
        images, depths = (batch["image"], batch["depth"]) if isinstance(batch, dict) else (batch, [None] * len(batch))
        photos = [Photo(check_rgb(np.asarray(image))) for image in images]
        results = [
            self.predictor.predict_view(View(photo, photo), depth) for photo, depth in zip(photos, depths, strict=True)
        ]
        tasks = self.predictor.config.tasks
        maps = {
            task: np.array([getattr(result, task) for result in results], dtype)
            for task, dtype in (("depth", np.float32), ("semantic", np.uint8))
            if task in tasks
        }
        return maps | (_rooms([result.layout for result in results if result.layout]) if "layout" in tasks else {})


class TwoViews:
    def __init__(self, network: Network) -> None:
        self.network = network

    def predict(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        pairs = zip(batch["first"], batch["second"], batch["pose"].tolist(), strict=True)
        rooms = [merge_panoramas(self.network, first, second, Pose(*pose)) for first, second, pose in pairs]
        poses = np.array([[room.pose.x, room.pose.y, room.pose.angle] for room in rooms], np.float32)
        return _rooms([room.layout for room in rooms]) | {"pose": poses}


def _rooms(layouts: Sequence[Layout]) -> dict[str, np.ndarray]:
    """A floor with fewer corners than the batch's most ends in NaN."""
    floors = np.full((len(layouts), max((len(layout.floor) for layout in layouts), default=0), 2), np.nan, np.float32)
    for floor, layout in zip(floors, layouts, strict=True):
        floor[: len(layout.floor)] = layout.floor
    return {"floor": floors, "height": np.array([layout.height for layout in layouts], np.float32)}


def _load_pyfunc(path: str) -> OneView | TwoViews:
    network = load_model(path)
    return TwoViews(network) if "two_view" in network.config.tasks else OneView(Path(path))
