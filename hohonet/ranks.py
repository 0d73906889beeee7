"""The processes that `torchrun` starts for one training. Without it there is one, and nothing here communicates."""

import atexit
import os
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from hohonet.errors import HohonetError

T = TypeVar("T")


def count() -> int:
    """How many processes share this training."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """This process's number among them, from 0."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def join(device: torch.device) -> torch.device:
    """Connect to the training's other processes, unless that is done, and return this one's own device."""
    if not distributed.is_torchelastic_launched():
        return device
    if device.type == "cuda":
        here, cards = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if here > cards:
            raise HohonetError(f"{here} processes need a GPU each, and {cards} can be seen here; start fewer")
        if device.index is None or here > 1:
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return device


def share(batch: int, processes: int) -> int:
    """The size of each process's part of a batch. The whole must stay the recipe's, so it must divide evenly."""
    if batch % processes:
        fitting = ", ".join(str(number) for number in range(1, batch + 1) if batch % number == 0)
        raise HohonetError(
            f"a batch of {batch} does not divide among {processes} processes; "
            f"use one of {fitting}, or change recipe.batch"
        )
    return batch // processes


def replicate(model: nn.Module, device: torch.device) -> nn.Module:
    """Wrap the model so that its gradients are averaged over the processes, and on CUDA its batch statistics too."""
    if count() == 1:
        return model
    if device.type == "cuda":
        model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    return nn.parallel.DistributedDataParallel(model)


def mean(values: Tensor) -> Tensor:
    """The mean of `values` over the processes, all of which must call this. It carries no gradient."""
    if count() == 1:
        return values
    total = values.detach().clone()
    distributed.all_reduce(total)
    return total / count()


def on_first(work: Callable[..., T], *arguments: Any) -> T:
    """Call `work(*arguments)` in the first process only. Every process gets its result, or stops with its error."""
    if count() == 1:
        return work(*arguments)
    outcome: list[Any] = [None]
    if rank() == 0:
        try:
            outcome = [work(*arguments)]
        except (HohonetError, OSError) as error:
            outcome = [error]
    distributed.broadcast_object_list(outcome, device=torch.device("cpu"))
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]
