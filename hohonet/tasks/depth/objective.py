"""How depth is trained: L1 where it is known, and if the recipe asks, on its gradients too."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from hohonet.data.augment import Batch
from hohonet.tasks.objective import LossWeights, Objective, masked_mean

DISTANCES = (1, 4)  # in pixels


def gradient_loss(prediction: Tensor, truth: Tensor) -> Tensor:
    """L1 on the differences along rows, which wrap around, plus that along columns, where both pixels have depth."""
    truth = interpolate(truth, prediction.shape[2:], mode="nearest-exact")  # a network may train at a coarser size
    error, known, terms = prediction - truth, truth > 0, []
    for step in DISTANCES:
        across = masked_mean((error - error.roll(step, -1)).abs(), known & known.roll(step, -1))
        below, above = slice(step, None), slice(None, -step)
        down = masked_mean((error[:, :, below] - error[:, :, above]).abs(), known[:, :, below] & known[:, :, above])
        terms.append(across + down)
    return torch.stack(terms).mean()


class DepthObjective(Objective):
    """L1 on the pixels that have depth. `depth` is (B, 1, H, 2H) metres, and in a batch 0 where it is missing."""

    label = "depth"

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        return {"depth": masked_mean((outputs["depth"] - batch["depth"]).abs(), batch["depth"] > 0)}

    def recipe_losses(self, outputs: dict[str, Tensor], batch: Batch, recipe: LossWeights) -> dict[str, Tensor]:
        if not recipe.gradient_loss:
            return {}
        return {"depth_gradient": recipe.gradient_loss * gradient_loss(outputs["depth"], batch["depth"])}
