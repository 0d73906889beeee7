"""Frames a second, as the paper measures them: the forward pass alone, at batch 1."""

import platform
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import median

import torch

from hohonet.devices import pick_dtype
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Architecture

WARM_UP_CALLS = 2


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

    # Contenders take turns, so that a noisy machine slows them alike.
    seconds: dict[tuple[str, bool], list[float]] = {key: [] for key in calls}
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        for _ in range(WARM_UP_CALLS + rounds):
            for key, call in calls.items():
                start = time.perf_counter()
                call()
                if device.type == "cuda":
                    torch.cuda.synchronize(device)
                seconds[key].append(time.perf_counter() - start)
    rates = {key: 1 / median(values[WARM_UP_CALLS:]) for key, values in seconds.items()}
    return {name: Speed(rates[name, False], rates[name, True]) for name in configs}


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{name}, {torch.get_num_threads()} threads"
