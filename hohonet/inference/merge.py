"""One room from two of a user's panoramas. The files that it writes are described in docs/two-views.md."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import shapely

from hohonet.data.gpano import Window, parse_field_of_view
from hohonet.data.images import opened, turned_size, write_image
from hohonet.data.label_files import write_corners
from hohonet.data.picture_files import NAMES_FILE, Names
from hohonet.devices import pick_device, to_device
from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.registration import merge_layouts, pose_from_floor_points, register
from hohonet.inference.views import Picture, check_camera_height, make_view
from hohonet.models.network import Network
from hohonet.tasks.gallery import PREDICTION, draw_plan
from hohonet.tasks.layout.decoding import make_decoder
from hohonet.tasks.scorer import run_network
from hohonet.tasks.two_view.decoding import make_pair_decoder, run_on_pairs, vanishing_angle

FORMAT_VERSION = 1
# A two-view network predicts no ceiling. In camera heights: 2.56 m over a camera at 1.6 m.
ASSUMED_CEILING = 1.6
MAX_DISTANCE = 50.0
PLAN_SIZE = 768
ENDINGS = (".json", ".layout.txt", ".plan.png")


def parse_pose(text: str) -> Pose:
    x, y, degrees = _numbers(text, 3, "--pose", "X,Y,DEGREES, such as 1.5,-0.4,30")
    return Pose(x, y, math.radians(degrees))


def pose_from_pixels(
    points: Sequence[str],
    panoramas: Sequence[Picture],
    camera_height: float | None = None,
    field_of_view: str | None = None,
) -> Pose:
    """From two or more spots on the floor, each as "column,row,column,row" in the two panoramas."""
    if len(points) < 2:
        raise HohonetError("one floor point does not fix a pose; give --point twice or more")
    pixels = np.array([_numbers(text, 4, "--point", "COLUMN,ROW in A, then COLUMN,ROW in B") for text in points])
    floors = [
        check_camera_height(camera_height) * _on_the_floor(column, row, panorama, parse_field_of_view(field_of_view))
        for (column, row), panorama in zip(pixels.T.reshape(2, 2, -1), panoramas, strict=True)
    ]
    return pose_from_floor_points(*floors)


def _on_the_floor(column: np.ndarray, row: np.ndarray, panorama: Picture, stated: Window | None) -> np.ndarray:
    """(N, 2) in camera heights, around the upright camera, from the pixels of the picture as a viewer shows it."""
    view = make_view(panorama, stated=stated)
    if isinstance(panorama, str | PathLike):
        with opened(Path(panorama)) as stored:
            width, height = turned_size(stored)
    else:
        height, width = panorama.shape[:2]
    window = view.photo.window
    longitude = np.pi * (window.left + window.width * (column + 0.5) / width - 1)
    rays = sphere.angles_to_rays(longitude, np.pi * (0.5 - window.top - window.height * (row + 0.5) / height))
    rays = rays if view.levelling is None else rays @ view.levelling.T
    if not ((rays[:, 2] < 0) & (row >= 0) & (row < height) & (column >= 0) & (column < width)).all():
        raise HohonetError(f"a floor point must lie below the horizon of its {width}x{height} panorama")
    return rays[:, :2] / -rays[:, 2:]


def _numbers(text: str, count: int, option: str, form: str) -> list[float]:
    try:
        numbers = [float(field) for field in re.findall(r"[^\s,;()\[\]°]+", text.replace("\N{MINUS SIGN}", "-"))]
    except ValueError:
        numbers = []
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise HohonetError(f"{option} is '{text}'; it must be {count} numbers with decimal points: {form}")
    return numbers


@dataclass(frozen=True, eq=False)
class JointRoom:
    """The room around the first camera, and the second camera's pose as it was given and as it was refined."""

    layout: Layout
    rough: Pose
    pose: Pose
    ceiling_assumed: bool
    levelling: np.ndarray | None = None  # the upright camera's orientation, if the first picture had to be turned

    @property
    def holds_both_cameras(self) -> bool:
        return bool(shapely.contains_xy(self.layout.polygon, [0, self.pose.x], [0, self.pose.y]).all())

    def save_for(self, pictures: Sequence[Path], folder: Path) -> list[Path]:
        """Under these pictures' names, and in place of nothing but their own earlier room, if that is unchanged."""
        names = Names(folder / NAMES_FILE.format(command="merge"), ENDINGS)
        names.claim([pictures], ENDINGS)
        ((_, stem),) = names
        with names.saving():
            paths = self.save(folder, stem.name)
            names.record(stem, ENDINGS)
        return paths

    def save(self, folder: Path, name: str) -> list[Path]:
        paths = [folder / (name + ending) for ending in ENDINGS]
        layout, cameras = self.layout, np.array([[0, 0], [self.pose.x, self.pose.y]])
        description = {
            "format_version": FORMAT_VERSION,
            "floor": layout.floor.round(4).tolist(),
            "area": round(layout.polygon.area, 3),
            "height": round(layout.height, 4),
            "height_assumed": self.ceiling_assumed,
            "camera_height": layout.camera_height,
            "scale_assumed": layout.scale_assumed,
            "pose": _describe(self.pose),
            "given_pose": _describe(self.rough),
            "levelling": None if self.levelling is None else self.levelling.round(6).tolist(),
        }
        try:
            write_json(paths[0], description)
            write_corners(paths[1], layout)
            write_image(paths[2], draw_plan(PLAN_SIZE, [(layout.floor, PREDICTION)], cameras))
        except OSError as error:
            raise HohonetError(f"cannot write to {folder}: {error.strerror}") from None
        return paths


def merge_panoramas(
    model: Network,
    first: Picture,
    second: Picture,
    rough: Pose,
    camera_height: float | None = None,
    *,
    refine: bool = True,
    device: str = "auto",
    field_of_view: str | None = None,
) -> JointRoom:
    """One room and a refined pose, from two panoramas taken at one height and the second camera's `rough` pose.

    `model` is a two-view or a layout network. Lengths are in metres. A tilted panorama is levelled.
    """
    config, target, scale = model.config, pick_device(device), check_camera_height(camera_height)
    if not {"two_view", "layout"} & set(config.tasks) or config.input != "rgb":
        raise HohonetError(
            f"merging needs a two-view or a layout model for RGB; this one predicts {' and '.join(config.tasks)} "
            f"from {config.input.upper()}"
        )
    if not math.hypot(rough.x, rough.y) <= MAX_DISTANCE:
        raise HohonetError(f"the pose puts the cameras over {MAX_DISTANCE:g} m apart; give X and Y in metres")
    to_device(model.eval(), target)
    stated = parse_field_of_view(field_of_view)
    anchor, other = (make_view(picture, config.height, stated=stated) for picture in (first, second))
    images = anchor.upright.at(config.height), other.upright.at(config.height)
    if "layout" in config.tasks:
        decode = make_decoder(config).decode
        a, b = (decode(outputs).at_camera_height(camera_height) for outputs in run_network(model, images, None, target))
        pose = register(a, b, rough) if refine else rough
        return JointRoom(merge_layouts(a, b, pose), rough, pose, ceiling_assumed=False, levelling=anchor.levelling)
    (outputs,) = run_on_pairs(model, [images], [rough], [scale], target, refine=refine)
    merged = make_pair_decoder(config).decode(outputs, rough, scale, vanishing_angle(anchor.upright.image))
    layout = Layout(merged.floor, ASSUMED_CEILING * scale, scale, scale_assumed=camera_height is None)
    return JointRoom(layout, rough, merged.pose, ceiling_assumed=True, levelling=anchor.levelling)


def _describe(pose: Pose) -> dict[str, float]:
    degrees = math.remainder(math.degrees(pose.angle), 360)
    return {"x": round(pose.x, 4), "y": round(pose.y, 4), "degrees": round(degrees, 3)}
