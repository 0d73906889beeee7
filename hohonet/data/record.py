"""The one type that every reader yields, and the classes of its label maps."""

from dataclasses import dataclass, replace

import numpy as np

from hohonet.data.images import resize_image, resize_nearest
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose

CLASSES = (
    "beam",
    "board",
    "bookcase",
    "ceiling",
    "chair",
    "clutter",
    "column",
    "door",
    "floor",
    "sofa",
    "table",
    "wall",
    "window",
)
UNLABELLED = 255


@dataclass(frozen=True, eq=False)
class Record:
    """One panorama and its labels, as every reader yields it and a cache gives it back.

    `house` is the unit that splits keep apart, and `room` is unique within it. `subsets` names further selections,
    such as "fold2/test". `pose` is on a plan that the room's panoramas share. `notes` are remarks for the data report.

    >>> image, depth = np.zeros((512, 1024, 3), np.uint8), np.ones((512, 1024), np.float32)
    >>> record = Record("flat/hall_1", house="flat", room="hall", split="train", image=image, depth=depth)
    >>> record.resized(64).depth.shape
    (64, 128)
    """

    id: str
    house: str
    room: str
    split: str
    image: np.ndarray  # (H, 2H, 3) uint8 RGB
    depth: np.ndarray | None = None  # (H, 2H) float32 ray distance in metres; 0 is missing
    semantic: np.ndarray | None = None  # (H, 2H) uint8 index into CLASSES, or UNLABELLED
    layout: Layout | None = None
    pose: Pose | None = None
    subsets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def resized(self, height: int) -> "Record":
        """The record with its picture, depth and classes at this height. Depth and classes are never blended."""
        return replace(
            self,
            image=resize_image(self.image, height),
            depth=None if self.depth is None else resize_nearest(self.depth, height),
            semantic=None if self.semantic is None else resize_nearest(self.semantic, height),
        )
