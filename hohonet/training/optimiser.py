"""The optimiser and its rate, and the average of the weights that a training ends with."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from hohonet.data.augment import Batch
from hohonet.devices import step_in_memory_order
from hohonet.training.recipe import Recipe

SGD_MOMENTUM = 0.9


def make_optimiser(model: nn.Module, recipe: Recipe, given: Container[str] | None) -> torch.optim.Optimizer:
    """`given` names the weights that a fine-tuning starts with. Frozen weights are left out."""
    alike = defaultdict(list)
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            decay = recipe.weight_decay if weight.ndim > 1 else 0.0
            alike[decay, 1.0 if given is None or name in given else recipe.fresh_rate].append(weight)
    groups = [
        {"params": weights, "weight_decay": decay, "factor": factor} for (decay, factor), weights in alike.items()
    ]
    optimiser: torch.optim.Optimizer
    if recipe.optimiser == "sgd":
        optimiser = torch.optim.SGD(groups, recipe.learning_rate, momentum=SGD_MOMENTUM, fused=True)
    else:
        kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
        optimiser = kind(groups, recipe.learning_rate, fused=True)
    step_in_memory_order(optimiser)
    return optimiser


def set_rate(optimiser: torch.optim.Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate * group["factor"]


class Average:
    """The mean of `weights` after each of `steps`. With no steps it holds nothing."""

    def __init__(self, weights: list[nn.Parameter], steps: range) -> None:
        self.weights, self.steps = weights, steps
        self.means = [weight.detach().clone() for weight in weights] if steps else []

    @torch.no_grad()
    def update(self, step: int) -> None:
        if step in self.steps:
            torch._foreach_lerp_(self.means, list[Tensor](self.weights), 1 / (step - self.steps.start + 1))

    @torch.no_grad()
    def apply(self) -> None:
        for weight, mean in zip(self.weights, self.means, strict=True):
            weight.copy_(mean)

    def state_dict(self) -> list[Tensor]:
        return self.means

    def load_state_dict(self, means: list[Tensor]) -> None:
        for mean, saved in zip(self.means, means, strict=True):
            mean.copy_(saved)


def keep_initial(model: nn.Module, initial: Mapping[str, Tensor], share: float) -> None:
    """Go back a share of the way, so that less is forgotten (WiSE-FT: Wortsman et al., CVPR 2022).

    A part that started afresh fits only the weights that it was trained with, so then nothing goes back.
    """
    state = model.state_dict()
    if state.keys() <= initial.keys():
        for name, value in state.items():
            if value.is_floating_point():
                value.lerp_(initial[name].to(value), share)


def norms(model: nn.Module) -> list[_BatchNorm]:
    return [module for module in model.modules() if isinstance(module, _BatchNorm)]


@torch.no_grad()
def measure_statistics(model: nn.Module, forward: Callable[[Batch], object], batches: Iterable[Batch]) -> None:
    """Batch normalisation's statistics belong to the weights that made them, so averaged weights need their own.

    They are measured with dropout off, as the network will be used. Frozen layers keep theirs.
    """
    momenta = {norm: norm.momentum for norm in norms(model) if norm.training}
    model.eval()
    for norm in momenta:
        norm.train().reset_running_stats()
        norm.momentum = None  # a plain mean
    for batch in batches if momenta else ():
        forward(batch)
    for norm, momentum in momenta.items():
        norm.eval().momentum = momentum
