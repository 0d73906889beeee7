"""Predicting on a batch of picture files. Threads read ahead of the networks and write behind them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from hohonet.data.gpano import parse_field_of_view
from hohonet.data.picture_files import Names, Outcome, name_outputs, printable
from hohonet.errors import HohonetError
from hohonet.inference.outputs import ENDINGS, choose_outputs, write_prediction
from hohonet.inference.predictor import Inputs, Prediction, Predictor
from hohonet.inference.views import SensorDepth, View, check_camera_height, make_view
from hohonet.parallel import cores
from hohonet.progress import track
from hohonet.tasks.scorer import Outputs

Result = TypeVar("Result")

MAX_THREADS = 8
CALIBRATION_PICTURES = 16


@dataclass
class Job:
    """One picture as it is read, predicted and written. After a `failure`, the later steps pass it on untouched."""

    picture: Path
    stem: Path
    failure: str | None = None
    view: View | None = None
    inputs: list[Inputs] = field(default_factory=list)
    outputs: list[Outputs] = field(default_factory=list)


class Batch:
    """Runs one or more models on many picture files, and writes their outputs.

    Each task comes from the first of `predictors` that has it. `kinds` names the outputs; by default, all.
    """

    def __init__(
        self,
        predictors: Sequence[Predictor],
        kinds: Sequence[str] = (),
        camera_height: float | None = None,
        depth: SensorDepth | None = None,
        field_of_view: str | None = None,
    ) -> None:
        check_camera_height(camera_height)
        self.stated = parse_field_of_view(field_of_view)
        if depth and depth.source and all(predictor.config.input != "rgbd" for predictor in predictors):
            raise HohonetError("depth was given, but none of the weights are of an RGB-D model")
        self.camera_height, self.depth = camera_height, depth or SensorDepth()
        giver = {task: predictor for predictor in reversed(predictors) for task in predictor.tasks}
        for predictor in predictors:
            if predictor not in giver.values():
                tasks = " and ".join(predictor.tasks)
                raise HohonetError(f"{predictor.path} would go unused: weights named before it predict {tasks} too")
        self.outputs = choose_outputs(kinds, giver)
        self.tasks: dict[Predictor, list[str]] = {}
        for task in dict.fromkeys(output.task for output in self.outputs):
            self.tasks.setdefault(giver[task], []).append(task)

    def calibrate(self, pictures: Sequence[Path]) -> None:
        """Calibrate int8 models on pictures from all through the list. Bad ones are passed over; `run` names them."""
        sample: list[list[Inputs]] = []
        for part in np.array_split(np.arange(len(pictures)), CALIBRATION_PICTURES):
            jobs = (self._read(Job(pictures[index], Path())) for index in part)
            sample += islice((job.inputs for job in jobs if not job.failure), 1)
        for place, predictor in enumerate(self.tasks):
            predictor.calibrate(inputs[place] for inputs in sample)

    def run(self, pictures: Sequence[Path], out: Path) -> Iterator[Outcome]:
        """Write each picture's outputs into `out`, and yield its outcome, in order. One that fails stops no other."""
        self.depth.check_count(len(pictures))
        depths = [*filter(None, map(self.depth.find, pictures))]
        names = name_outputs("predict", pictures, out, ENDINGS, depths, [output.ending for output in self.outputs])
        threads = min(cores(), MAX_THREADS)
        # The threads already fill the cores, and BLAS's own would spin while they wait for one.
        with (
            names.saving(),
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(threads) as readers,
            ThreadPoolExecutor(threads) as writers,
        ):
            read = _ahead(readers, self._read, (Job(*pair) for pair in names), threads)
            written = _ahead(writers, partial(self._write, names), map(self._compute, read), threads)
            yield from track(written, "Predicting", len(pictures))

    def _read(self, job: Job) -> Job:
        height = max(predictor.config.height for predictor in self.tasks)
        try:
            align = any(predictor.align for predictor in self.tasks)
            view = make_view(job.picture, height, align=align, stated=self.stated)
            needs_depth = any(predictor.config.input == "rgbd" for predictor in self.tasks)
            depth = self.depth.read(job.picture, view.photo.window) if needs_depth else None
            job.view, job.inputs = view, [predictor.inputs(view, depth) for predictor in self.tasks]
        except HohonetError as error:
            job.failure = str(error)
        return job

    def _compute(self, job: Job) -> Job:
        if job.view:
            job.outputs = [model.engine(*inputs)[0] for model, inputs in zip(self.tasks, job.inputs, strict=True)]
        return job

    def _write(self, names: Names, job: Job) -> Outcome:
        if job.view is None:
            return Outcome(False, str(job.failure))
        prediction = Prediction(job.view)
        try:
            for (predictor, tasks), outputs in zip(self.tasks.items(), job.outputs, strict=True):
                prediction = predictor.interpret(prediction, outputs, tasks, self.camera_height)
            write_prediction(prediction, job.stem, printable(job.picture.name), self.outputs)
        except HohonetError as error:
            return Outcome(False, f"{job.picture}: {error}")
        names.record(job.stem, [output.ending for output in self.outputs])
        return Outcome(True, f"{job.picture} -> {job.stem}.*{_remarks(prediction)}")


def _ahead(pool: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], lead: int) -> Iterator[Result]:
    """`map` on a pool, but never more than `lead` results ahead of their use, so that memory stays level."""
    pending: deque[Future[Result]] = deque()
    for job in jobs:
        pending.append(pool.submit(work, job))
        if len(pending) > lead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _remarks(prediction: Prediction) -> str:
    remarks = []
    if prediction.view.photo.seen is not None:
        remarks.append("partial")
    if prediction.levelling is not None:
        remarks.append(f"levelled by {np.degrees(np.arccos(prediction.levelling[2, 2].clip(-1, 1))):.1f}°")
    if layout := prediction.layout:
        assumed = f" if the camera was at {layout.camera_height:g} m" * layout.scale_assumed
        remarks.append(f"{layout.polygon.area:.1f} m²{assumed}")
    return f" ({', '.join(remarks)})" if remarks else ""
