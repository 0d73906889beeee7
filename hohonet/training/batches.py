"""A training's batches and random numbers, which depend on its seed and step, and on nothing that ran before."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from hohonet import ranks
from hohonet.data.augment import Batch
from hohonet.data.cache import Cache
from hohonet.parallel import cores
from hohonet.tasks.objective import Objective

MAX_LOADERS = 8


def seed(number: int, device: torch.device) -> None:
    """As `torch.manual_seed`, for one device. That one takes a millisecond, which is too long for every step."""
    torch.default_generator.manual_seed(number)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(number)


@contextmanager
def seeded(number: int, device: torch.device) -> Iterator[None]:
    """Afterwards the process's generators are as they were."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        seed(number, device)
        yield


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


class Batches(Dataset):
    """Item n is this process's part of step n's batch. An epoch drops its last, short batch, as the authors' does."""

    def __init__(self, objective: Objective, cache: Cache, splits: Sequence[str], size: int, seed: int) -> None:
        self.objective, self.cache, self.seed = objective, cache, seed
        self.items = objective.items(cache, splits)
        self.size = min(size, len(self.items))
        self.per_epoch = len(self.items) // self.size
        part = ranks.share(self.size, ranks.count())
        self.slots = range(ranks.rank() * part, (ranks.rank() + 1) * part)

    def __getitem__(self, step: int) -> Batch:
        epoch, number = divmod(step, self.per_epoch)
        chosen = _shuffled(len(self.items), self.seed, epoch)[number * self.size : (number + 1) * self.size]
        draws = [(self.items[chosen[slot]], np.random.default_rng([self.seed, 1, step, slot])) for slot in self.slots]
        samples = [self.objective.sample(self.cache, item, rng) for item, rng in draws]
        # `torch.stack` would wake torch's threads, which then spin on the cores that OpenCV resamples on.
        return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}

    def stream(self, steps: range, device: torch.device) -> Iterator[Batch]:
        """Augmented batches on the device. Loaders feed a GPU; on a CPU they would only take cores from training.

        Each batch seeds torch for its step's augmentation and dropout.
        """
        on_gpu = device.type == "cuda"
        loaders = min(MAX_LOADERS, (cores() - 1) // ranks.count()) if on_gpu else 0
        loader = DataLoader(self, batch_size=None, sampler=steps, num_workers=loaders, pin_memory=on_gpu)
        for step, batch in zip(steps, loader, strict=True):
            seed(int(np.random.default_rng([self.seed, 2, step, self.slots.start]).integers(2**63)), device)
            yield self.objective.augment({name: value.to(device, non_blocking=True) for name, value in batch.items()})
