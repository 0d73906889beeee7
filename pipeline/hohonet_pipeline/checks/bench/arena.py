"""Timing ways of doing work, in turns with each other and with the yardstick."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torchvision.models import resnet50

from hohonet.inference.timing import take_turns, timed
from hohonet_pipeline.checks.bench.catalogue import Work
from hohonet_pipeline.checks.bench.results import BASELINE, Clock, Part, Row

Timer = Callable[[], float]

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
PAPER_HEIGHT = 512
YARDSTICK = -1


@dataclass(frozen=True)
class Contender:
    """One timing does the work `count` times. `precisions` name the work's targets that it answers to."""

    work: Work
    way: str
    timer: Timer
    batch: int = 1
    count: int = 1
    precisions: tuple[str, ...] = ()


class Arena:
    """`height` replaces the papers' sizes, at which alone the authors were timed. The yardstick runs on the CPU."""

    def __init__(self, device: torch.device, clock: Clock, height: int | None) -> None:
        self.device, self.clock, self.height = device, clock, height
        size = height or PAPER_HEIGHT
        network, x = resnet50().eval(), torch.rand(1, 3, size, 2 * size)
        self._yardstick = self.timer(torch.inference_mode()(lambda: network(x)))
        self.yardstick_seconds: list[float] = []

    def timer(self, call: Callable[[], object]) -> Timer:
        return partial(timed, call, self.device, CLOCKS[self.clock])

    def race(self, part: Part, contenders: Sequence[Contender], rounds: int) -> list[Row]:
        timers = {YARDSTICK: self._yardstick} | {number: each.timer for number, each in enumerate(contenders)}
        medians = take_turns(timers, rounds, warm_up=1)
        yardstick = medians.pop(YARDSTICK)
        self.yardstick_seconds.append(yardstick)
        timings = [(each, medians[number] / each.count) for number, each in enumerate(contenders)]
        baselines = {each.batch: seconds for each, seconds in timings if each.way == BASELINE}
        return [self._row(part, each, seconds, yardstick, baselines.get(each.batch)) for each, seconds in timings]

    def _row(self, part: Part, contender: Contender, seconds: float, yardstick: float, baseline: float | None) -> Row:
        work, on_cpu = contender.work, self.device.type == "cpu"
        authors = work.authors_yardsticks if on_cpu and not self.height else None
        targets = work.targets if authors else {} if on_cpu or self.height else {"auto": work.gpu_target}
        return Row(
            part=part,
            work=work.title,
            way=contender.way,
            batch=contender.batch,
            seconds=seconds,
            yardsticks=seconds / yardstick,
            times_baseline=baseline and baseline / seconds,
            times_authors=authors and authors * yardstick / seconds,
            target=next((targets[name] for name in contender.precisions if name in targets), None),
        )
