"""A prediction as files, in the authors' formats, with previews."""

from pathlib import Path

import numpy as np

from hohonet.data.corner_files import write_corners
from hohonet.data.images import resize_nearest, write_image
from hohonet.files import write_json
from hohonet.inference.pictures import PREDICTION, colour_classes, colour_depth, draw_layout, draw_plan
from hohonet.inference.predictor import Prediction
from hohonet.tasks.saved import DEPTH_PER_METRE, SUFFIXES

ENDINGS = (*SUFFIXES.values(), *(f".{task}.preview.jpg" for task in SUFFIXES), ".layout.json")


def write_prediction(prediction: Prediction, stem: Path) -> None:
    image, folder, name = prediction.image, stem.parent, stem.name

    def preview(task: str, *panels: np.ndarray) -> None:
        write_image(folder / f"{name}.{task}.preview.jpg", np.hstack(panels))

    if (depth := prediction.depth) is not None:
        millimetres = np.rint(depth * DEPTH_PER_METRE).clip(1, np.iinfo(np.uint16).max).astype(np.uint16)
        write_image(folder / f"{name}{SUFFIXES['depth']}", millimetres)
        preview("depth", image, colour_depth(resize_nearest(depth, len(image))))
    if (semantic := prediction.semantic) is not None:
        write_image(folder / f"{name}{SUFFIXES['semantic']}", semantic)
        preview("semantic", image, colour_classes(resize_nearest(semantic, len(image))))
    if (layout := prediction.layout) is not None:
        write_corners(folder / f"{name}{SUFFIXES['layout']}", layout)
        # Corners in pixels say nothing of scale.
        write_json(folder / f"{name}.layout.json", vars(layout) | {"floor": layout.floor.round(4).tolist()})
        plan = draw_plan(len(image), [(layout.floor, PREDICTION)])
        preview("layout", draw_layout(prediction.upright_image, layout, PREDICTION), plan)
