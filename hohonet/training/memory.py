"""Training on a small card: activation checkpointing for any network, and what to say when memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from hohonet.errors import HohonetError
from hohonet.training.environment import Environment
from hohonet.training.optimiser import norms

# A residual block or an attention layer. A larger block needs more memory while it is computed again.
MAX_LAYERS_IN_BLOCK = 5
CPU_IS_FULL = "DefaultCPUAllocator"


@contextmanager
def checkpointing(model: nn.Module) -> Iterator[None]:
    """If the environment asks for it, each block keeps only its input, and is run again for its gradient."""
    blocks = list(_blocks(model)) if Environment.read().HOHONET_CHECKPOINT_ACTIVATIONS else []
    for block in blocks:
        contexts = partial(_first_and_second_run, block)
        block.forward = partial(checkpoint, block.forward, use_reentrant=False, context_fn=contexts)
    try:
        yield
    finally:
        for block in blocks:
            del block.forward


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and CPU_IS_FULL not in str(error):
            raise
        raise HohonetError(f"training ran out of memory. {advice()}") from None


def advice() -> str:
    if Environment.read().HOHONET_CHECKPOINT_ACTIVATIONS:
        return (
            "Share the batch among GPUs with HOHONET_TRAIN_PROCESSES, or lower recipe.batch, which changes the result"
        )
    return "Set HOHONET_CHECKPOINT_ACTIVATIONS=1: it takes less memory and more time, and gives the same result"


def _blocks(parent: nn.Module) -> Iterator[nn.Module]:
    for module in parent.children():
        layers = sum(weight.ndim > 1 for weight in module.parameters())
        is_called = not isinstance(module, nn.ModuleList | nn.ModuleDict)
        # cuDNN's recurrences draw their dropout from a state of their own, which a second run would not repeat.
        repeats = not any(isinstance(part, nn.RNNBase) for part in module.modules())
        if is_called and repeats and any(True for _ in module.children()) and 0 < layers <= MAX_LAYERS_IN_BLOCK:
            yield module
        else:
            yield from _blocks(module)


def _first_and_second_run(block: nn.Module) -> tuple[object, object]:
    return nullcontext(), _spare_statistics(block)


@contextmanager
def _spare_statistics(block: nn.Module) -> Iterator[None]:
    """Batch normalisation has counted this batch already, so the second run updates copies."""
    kept = [(norm, name, buffer) for norm in norms(block) for name, buffer in norm.named_buffers()]
    for norm, name, buffer in kept:
        setattr(norm, name, buffer.clone())
    try:
        yield
    finally:
        for norm, name, buffer in kept:
            setattr(norm, name, buffer)
