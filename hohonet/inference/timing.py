"""Frames a second, as the paper measures them: the forward pass alone, at batch 1."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import TypeVar

import torch

from hohonet.devices import cudnn_kernels, device_name, pick_dtype
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Architecture

WARM_UP_CALLS = 2

Key = TypeVar("Key")


@dataclass(frozen=True)
class Speed:
    fps: float  # the paper-form model in eager float32
    tuned_fps: float


def measure_speed(configs: Mapping[str, Architecture], device: torch.device, rounds: int) -> dict[str, Speed]:
    """Weights do not change a network's speed, so fresh ones are timed."""
    calls: dict[tuple[str, bool], Callable[[], object]] = {}
    for name, config in configs.items():
        model = config.build().eval().to(device)
        x = torch.rand(1, config.input_channels, config.height, 2 * config.height, device=device)
        tuned = Tuned(model, device, pick_dtype("auto", device))
        calls[name, False] = partial(model, x)
        calls[name, True] = partial(tuned, x.contiguous(memory_format=torch.channels_last))

    with torch.inference_mode(), cudnn_kernels(device, search=True):
        seconds = take_turns({key: partial(timed, call, device) for key, call in calls.items()}, rounds)
    return {name: Speed(1 / seconds[name, False], 1 / seconds[name, True]) for name in configs}


def timed(call: Callable[[], object], device: torch.device, clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    call()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return clock() - start


def take_turns(
    timers: Mapping[Key, Callable[[], float]], rounds: int, warm_up: int = WARM_UP_CALLS
) -> dict[Key, float]:
    """Each timer's median seconds. They take turns, so that a noisy machine slows them alike."""
    seconds = [{key: timer() for key, timer in timers.items()} for _ in range(warm_up + rounds)]
    return {key: median(turn[key] for turn in seconds[warm_up:]) for key in timers}


def describe_device(device: torch.device) -> str:
    return device_name(device) + f", {torch.get_num_threads()} threads" * (device.type == "cpu")
