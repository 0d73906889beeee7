"""Writing a prediction as files: labels, JSON, previews, a floor plan and 3D. docs/predicting.md describes each.

`OUTPUTS` lists them. Previews show a result in the picture's own frame, even where the network saw it levelled.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hohonet.data.images import resize_nearest, write_image
from hohonet.data.label_files import write_corners
from hohonet.data.photos import UNSEEN_GREY
from hohonet.data.picture_files import printable
from hohonet.data.record import UNLABELLED
from hohonet.errors import HohonetError
from hohonet.files import write_bytes, write_json, write_text
from hohonet.geometry import sphere
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout
from hohonet.inference.floor_plan import draw_floor_plan, wall_rays, walls_of
from hohonet.inference.meshes import depth_as_ply, room_as_glb
from hohonet.inference.predictor import Prediction
from hohonet.inference.views import WORKING_HEIGHT as HEIGHT
from hohonet.inference.views import View
from hohonet.settings import unknown
from hohonet.tasks.gallery import CLASS_COLOURS, PREDICTION, colour_classes, colour_depth, draw_layout, draw_plan

FORMAT_VERSION = 1
MILLIMETRES = 1000

# The key under a preview: the depths that it names, in metres, and its sizes in pixels.
DEPTH_MARKS = (0.5, 1, 2, 3, 5, 10)
LINE, SWATCH, MAX_LABEL = 32, 20, 40
FONT = (cv2.FONT_HERSHEY_SIMPLEX, 0.65)


@dataclass(frozen=True)
class PictureInfo:
    """What an output needs besides a task's result: the picture's name, its view, and the names of the classes."""

    picture: str
    view: View
    class_names: Sequence[str]


@dataclass(frozen=True)
class Output:
    """One kind of file: the task whose result it holds, the ending of its name, and how it is written."""

    kind: str  # its name in `--outputs`
    task: str
    ending: str
    write: Callable[[Path, Any, PictureInfo], None]  # given the task's result


def preview_depth(depth: np.ndarray, view: View) -> np.ndarray:
    """An RGB picture of the photo beside its (H, 2H) depth in colour, over a key of metres."""
    key = list(zip((f"{mark:g} m" for mark in DEPTH_MARKS), colour_depth(np.array([DEPTH_MARKS]))[0], strict=True))
    return _with_key(view, resize_nearest(colour_depth(depth), HEIGHT), key)


def preview_classes(classes: np.ndarray, names: Sequence[str], view: View) -> np.ndarray:
    """An RGB picture of the photo beside its (H, 2H) classes in colour, over a key of those that occur."""
    shown = np.flatnonzero(np.bincount(classes.ravel())[:UNLABELLED]).tolist()
    key = [(printable(names[index])[:MAX_LABEL], CLASS_COLOURS[index]) for index in shown]
    return _with_key(view, colour_classes(resize_nearest(classes, HEIGHT)), key)


def preview_layout(layout: Layout, view: View) -> np.ndarray:
    """An RGB picture of the photo with the room's edges drawn on it, beside the floor plan."""
    image = view.photo.shown(HEIGHT)
    if view.levelling is None:
        drawn = draw_layout(image, layout, PREDICTION)
    else:
        ink = view.turned_back(draw_layout(np.zeros_like(image), layout, (255, 255, 255)))[..., 0] / np.float32(255)
        drawn = cv2.blendLinear(np.full_like(image, PREDICTION), image, ink, 1 - ink)
    return np.hstack([view.photo.where_seen(drawn, UNSEEN_GREY), draw_plan(HEIGHT, [(layout.floor, PREDICTION)])])


def _with_key(view: View, result: np.ndarray, key: list[tuple[str, np.ndarray]]) -> np.ndarray:
    """The picture and the result side by side, over as many lines of named colours as they need."""
    if view.photo.seen is not None:
        key = [*key, ("not photographed", CLASS_COLOURS[UNLABELLED])]
    panels = np.hstack([view.photo.shown(HEIGHT), result])
    width = panels.shape[1]
    lines: list[np.ndarray] = []
    left, top = width, (LINE - SWATCH) // 2
    for label, colour in key:
        needed = 3 * SWATCH + cv2.getTextSize(label, *FONT, 1)[0][0]
        if left + needed > width:
            lines.append(np.full((LINE, width, 3), 255, np.uint8))
            left = SWATCH // 2
        lines[-1][top : top + SWATCH, left : left + SWATCH] = colour
        cv2.putText(lines[-1], label, (left + SWATCH + 8, top + SWATCH - 3), *FONT, (0, 0, 0), 1, cv2.LINE_AA)
        left += needed
    return np.vstack([panels, *lines])


def _depth(path: Path, depth: np.ndarray, _: PictureInfo) -> None:
    write_image(path, np.rint(depth * MILLIMETRES).clip(0, np.iinfo(np.uint16).max).astype(np.uint16))


def _classes_json(path: Path, classes: np.ndarray, info: PictureInfo) -> None:
    # Rows near the poles cover less of the sphere.
    weight = np.cos(sphere.latitudes(len(classes))).repeat(classes.shape[1])
    shares = np.bincount(classes.ravel(), weight / weight.sum(), minlength=len(info.class_names))
    listed = [
        {
            "index": index,
            "name": name,
            "colour": f"#{bytes(CLASS_COLOURS[index]).hex()}",
            "share": round(shares[index], 4),
        }
        for index, name in enumerate(info.class_names)
    ]
    write_json(path, _heading(info) | {"classes": listed})


def _room_json(path: Path, layout: Layout, info: PictureInfo) -> None:
    walls, view = walls_of(layout), info.view
    corners = view.picture_rays(wall_rays(layout, layout.floor, 2).transpose(1, 0, 2).reshape(-1, 3).astype(float))
    room = {
        "area": round(layout.polygon.area, 3),
        "perimeter": round(layout.polygon.length, 3),
        "height": round(layout.height, 3),
        "camera_height": layout.camera_height,
        "scale_assumed": layout.scale_assumed,
        "wall_lengths": [round(wall.length, 3) for wall in walls],
        "walls_seen": [round(float(wall.seen(layout, view).mean()), 2) for wall in walls],
        "floor": layout.floor.round(4).tolist(),
        "picture_corners": np.column_stack(sphere.rays_to_pixels(corners, CORNER_FILE_HEIGHT)).round(2).tolist(),
    }
    write_json(path, _heading(info) | room)


def _heading(info: PictureInfo) -> dict[str, Any]:
    levelling = info.view.levelling
    return {
        "format_version": FORMAT_VERSION,
        "picture": info.picture,
        "partial": info.view.photo.seen is not None,
        "levelling": None if levelling is None else levelling.round(6).tolist(),
    }


OUTPUTS = (
    Output("depth", "depth", ".depth.png", _depth),
    Output("semantic", "semantic", ".semantic.png", lambda path, classes, _: write_image(path, classes)),
    Output("layout", "layout", ".layout.txt", lambda path, layout, _: write_corners(path, layout)),
    Output("json", "semantic", ".semantic.json", _classes_json),
    Output("json", "layout", ".layout.json", _room_json),
    Output(
        "preview", "depth", ".depth.preview.jpg", lambda path, depth, i: write_image(path, preview_depth(depth, i.view))
    ),
    Output(
        "preview",
        "semantic",
        ".semantic.preview.jpg",
        lambda path, classes, i: write_image(path, preview_classes(classes, i.class_names, i.view)),
    ),
    Output(
        "preview",
        "layout",
        ".layout.preview.jpg",
        lambda path, layout, i: write_image(path, preview_layout(layout, i.view)),
    ),
    Output(
        "svg", "layout", ".svg", lambda path, layout, i: write_text(path, draw_floor_plan(layout, i.view, i.picture))
    ),
    Output("ply", "depth", ".ply", lambda path, depth, i: write_bytes(path, depth_as_ply(depth, i.view))),
    Output("glb", "layout", ".glb", lambda path, layout, i: write_bytes(path, room_as_glb(layout, i.view))),
)
ENDINGS = tuple(output.ending for output in OUTPUTS)


def choose_outputs(kinds: Sequence[str], tasks: Collection[str]) -> list[Output]:
    """The outputs of these `kinds`, which may be listed with commas. With none named, all that the `tasks` allow."""
    named = re.findall(r"[^\s,;.]+", " ".join(kinds).lower())
    for kind in named:
        needs = [output.task for output in OUTPUTS if output.kind == kind]
        if not needs:
            raise HohonetError(unknown("output", kind, {output.kind for output in OUTPUTS}))
        if not any(task in tasks for task in needs):
            raise HohonetError(f"the output '{kind}' needs weights that predict {' or '.join(needs)}")
    return [output for output in OUTPUTS if output.task in tasks and (output.kind in named or not named)]


def write_prediction(prediction: Prediction, stem: Path, picture: str, outputs: Sequence[Output] = OUTPUTS) -> None:
    """Write each output that the prediction has, as `stem` plus its ending. `picture` is the name that they cite."""
    info = PictureInfo(picture, prediction.view, prediction.class_names)
    for output in outputs:
        if (result := getattr(prediction, output.task)) is not None:
            output.write(Path(f"{stem}{output.ending}"), result, info)
