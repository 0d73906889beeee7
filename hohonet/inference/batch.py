"""Predicting on a batch of picture files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hohonet.data.depth_files import read_depth
from hohonet.data.picture_files import Outcome, name_outputs
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.inference.outputs import ENDINGS, write_prediction
from hohonet.inference.predictor import Predictor
from hohonet.progress import track
from hohonet.tasks.saved import DEPTH_PER_METRE, SUFFIXES


def predict_files(
    predictors: Sequence[Predictor], inputs: Sequence[Path], out: Path, camera_height: float | None = None
) -> Iterator[Outcome]:
    """Write every model's outputs for each picture. One that fails is reported, and the rest go on."""
    tasks = [task for predictor in predictors for task in predictor.config.tasks]
    if twice := next((task for task in tasks if tasks.count(task) > 1), None):
        raise HohonetError(f"two of the checkpoints predict {twice}, and would write the same files")
    jobs = name_outputs(inputs, out, ENDINGS)
    for picture, stem in track(jobs, "Predicting", len(jobs)):
        try:
            for predictor in predictors:
                depth = _depth_beside(picture) if predictor.config.input == "rgbd" else None
                write_prediction(predictor(picture, depth, camera_height), stem)
        except HohonetError as error:
            yield Outcome(False, str(error))
        else:
            yield Outcome(True, f"{picture} -> {stem}.*")


def _depth_beside(picture: Path) -> np.ndarray:
    path = picture.with_suffix(SUFFIXES["depth"])
    if not path.is_file():
        raise HohonetError(f"this model takes RGB-D, so {picture} needs {path.name}, in millimetres, beside it")
    return read_depth(SourceFile.at(path), DEPTH_PER_METRE)
