"""The one way in which anything here is timed: in turns, and beside one yardstick.

Whatever is compared takes turns, so that a noisy machine slows it all alike.
"""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

import torch
from torchvision.models import resnet50

from hohonet.devices import device_name, pick_dtype
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Network

YARDSTICK = "ResNet-50"
WARM_UP_TURNS = 2  # in these, kernels are chosen and an optimiser's state is made
SCHEDULER = Path("/proc/thread-self/schedstat")

Key = TypeVar("Key")
Call = Callable[[], object]
Clock = Callable[[], float]  # reads seconds
Timer = Callable[[], float]  # does some work once, and returns the seconds that it took


def unqueued_time() -> float:
    """A clock that stops while this thread queues for a core. Unlike processor time, it counts sleep and reading."""
    queued = int(SCHEDULER.read_text().split()[1]) / 1e9 if SCHEDULER.exists() else 0.0
    return time.perf_counter() - queued


def timed(call: Call, device: torch.device, clock: Clock = time.perf_counter) -> float:
    """The seconds that `call` takes, with the work that it leaves to a GPU."""
    start = clock()
    call()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return clock() - start


def take_turns(timers: Mapping[Key, Timer], rounds: int, warm_up: int = WARM_UP_TURNS) -> list[dict[Key, float]]:
    """Run the timers one after the other, `warm_up + rounds` times. Returns their seconds in each of the rounds.

    >>> medians(take_turns({"slow": iter([9.0, 1.0, 3.0]).__next__, "quick": lambda: 0.5}, rounds=2, warm_up=1))
    {'slow': 2.0, 'quick': 0.5}
    """
    return [{key: timer() for key, timer in timers.items()} for _ in range(warm_up + rounds)][warm_up:]


def medians(turns: list[dict[Key, float]]) -> dict[Key, float]:
    """Each timer's median over the rounds."""
    return {key: median(turn[key] for turn in turns) for key in turns[0]}


def yardstick(height: int) -> Call:
    """Torchvision's ResNet-50 on one (1, 3, height, 2 * height) picture, in eager float32 on the CPU.

    It uses nothing of ours, so no change of ours can slow it too.
    """
    return torch.inference_mode()(partial(resnet50().eval(), torch.rand(1, 3, height, 2 * height)))


def forward_passes(model: Network, device: torch.device) -> tuple[Call, Call]:
    """The forward pass on one picture: of the model as it is, in float32, and tuned, in the device's own precision."""
    height, tuned = model.config.height, Tuned(model.eval().to(device), device, pick_dtype("auto", device))
    x = torch.rand(1, model.config.input_channels, height, 2 * height, device=device)
    calls = partial(model, x), partial(tuned, x.contiguous(memory_format=torch.channels_last))
    return torch.inference_mode()(calls[0]), torch.inference_mode()(calls[1])


def describe_device(device: torch.device) -> str:
    """The model of the card or of the CPU, and for a CPU its threads."""
    return device_name(device) + f", {torch.get_num_threads()} threads" * (device.type == "cpu")
