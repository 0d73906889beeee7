"""One picture in; its depth, classes and room out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hohonet.data.gpano import parse_field_of_view
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.sphere import longitude_of
from hohonet.inference.engines.loading import load_engine
from hohonet.inference.views import Picture, View, check_camera_height, make_view
from hohonet.settings import unknown
from hohonet.tasks.scorer import Outputs
from hohonet.tasks.semantic.classes import predicted_classes

TASKS = ("depth", "semantic", "layout")
ALIGNMENTS = ("auto", "off")
NEAREST_DEPTH = 0.01

# An engine's arguments: pictures, and their depths for an RGB-D model.
Inputs = tuple[list[np.ndarray], list[np.ndarray] | None]


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whatever the model predicts, at its own size. `depth` and `semantic` line up with `image`.

    A room is upright by nature, so `layout` lines up with `upright_image`, which differs if the picture was tilted.
    """

    view: View
    depth: np.ndarray | None = None  # (H, W) metres along each ray; 0 where nothing was photographed
    semantic: np.ndarray | None = None  # (H, W) indices into `class_names`; 255 where nothing was photographed
    layout: Layout | None = None
    class_names: Sequence[str] = CLASSES

    @property
    def image(self) -> np.ndarray:
        return self.view.photo.shown()

    @property
    def upright_image(self) -> np.ndarray:
        return self.view.levelled(self.image)

    @property
    def levelling(self) -> np.ndarray | None:
        """The upright camera's orientation in the picture's frame; None if the picture was not turned."""
        return self.view.levelling


class Predictor:
    """Predicts a panorama's depth, classes and room with the checkpoint at `path`.

    `precision` is auto, fp32, bf16, fp16 or int8. `align` is auto, which levels a tilted picture, or off.
    int8 takes its ranges from `calibration`, a few panoramas like those to come, or else from the first picture.
    """

    def __init__(
        self,
        path: Path | str,
        precision: str = "auto",
        align: str = "auto",
        device: str = "auto",
        calibration: Sequence[Picture] = (),
    ) -> None:
        if align not in ALIGNMENTS:
            raise HohonetError(unknown("align", align, ALIGNMENTS))
        self.path, self.precision, self.align = Path(path), precision, align == "auto"
        self.engine = load_engine(path, precision, device)
        self.config = self.engine.config
        self.tasks = tuple(task for task in TASKS if task in self.config.tasks)
        if not self.tasks:
            raise HohonetError(f"{path} holds a network for two panoramas; use `hohonet merge`")
        self.class_names = predicted_classes(self.config)
        if "layout" in self.tasks:
            from hohonet.tasks.layout.decoding import make_decoder  # SciPy, which depth alone need not wait for

            self._decoder = make_decoder(self.config)
        self.calibrate(self.inputs(make_view(picture, self.config.height, align=self.align)) for picture in calibration)

    def __call__(
        self,
        image: Picture,
        depth: np.ndarray | None = None,
        camera_height: float | None = None,
        field_of_view: str | None = None,
    ) -> Prediction:
        """The prediction for a picture's file, or for its (H, W, 3) uint8 RGB pixels.

        `depth`, (H, W) metres, is for RGB-D models. `camera_height`, in metres, sets the layout's scale.
        `field_of_view`, in degrees such as "360x100", is for a part of the sphere that has no metadata to place it.
        """
        check_camera_height(camera_height)
        view = make_view(image, self.config.height, align=self.align, stated=parse_field_of_view(field_of_view))
        return self.predict_view(view, depth, camera_height)

    def predict_view(
        self, view: View, depth: np.ndarray | None = None, camera_height: float | None = None
    ) -> Prediction:
        """The prediction for a picture that has been read already."""
        (outputs,) = self.engine(*self.inputs(view, depth))
        return self.interpret(Prediction(view), outputs, self.tasks, camera_height)

    def calibrate(self, sample: Iterable[Inputs]) -> None:
        """Give int8 its ranges, from some pictures' `inputs`. At any other precision they are not even read."""
        if self.precision == "int8" and (sample := list(sample)):
            images = [image for images, _ in sample for image in images]
            self.engine.calibrate(images, [depth for _, depths in sample for depth in depths or ()] or None)

    def inputs(self, view: View, depth: np.ndarray | None = None) -> Inputs:
        """The engine's arguments for a view: lists of one (H, 2H, 3) uint8 picture and, for RGB-D, of its metres."""
        height, turn = self.config.height, self._turn(view)
        images = [np.roll(view.upright.at(height), -turn, axis=1)]
        if self.config.input != "rgbd":
            return images, None
        if depth is None:
            raise HohonetError("this model takes RGB-D, so it needs the picture's depth, (H, W) metres, as well")
        return images, [np.roll(view.upright_depth(np.asarray(depth), height), -turn, axis=1)]

    def interpret(
        self, prediction: Prediction, outputs: Outputs, tasks: Sequence[str], camera_height: float | None = None
    ) -> Prediction:
        """`prediction`, with these tasks filled in from the engine's outputs for its view."""
        if not all(np.isfinite(values).all() for values in outputs.values()):
            raise HohonetError(f"{self.path} gave NaN or infinity; try precision fp32, or else its weights are damaged")
        view = prediction.view
        if "depth" in tasks:
            depth = view.turned_back(outputs["depth"][0].clip(NEAREST_DEPTH))
            prediction = replace(prediction, depth=view.photo.where_seen(depth, 0))
        if "semantic" in tasks:
            classes = view.turned_back(outputs["semantic"].argmax(axis=0).astype(np.uint8), nearest=True)
            classes = view.photo.where_seen(classes, UNLABELLED)
            prediction = replace(prediction, semantic=classes, class_names=self.class_names)
        if "layout" in tasks:
            room = self._decoder.decode(outputs).at_camera_height(camera_height)
            floor = Pose(angle=-self._turn(view) * np.pi / self.config.height).apply(room.floor)
            from_the_left = np.roll(floor, -longitude_of(floor).argmin(), axis=0)
            prediction = replace(prediction, layout=replace(room, floor=from_the_left))
        return prediction

    def _turn(self, view: View) -> int:
        """The columns to turn by. Layout networks are trained facing a wall, and dense ones facing any way."""
        return round(view.yaw / np.pi * self.config.height) if self.tasks == ("layout",) else 0
