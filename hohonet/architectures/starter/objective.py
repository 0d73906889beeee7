"""How the starter is trained, on any of its tasks."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout2d

from hohonet.architectures.starter.layers import COLUMNS_PER_CELL, STRIDE
from hohonet.architectures.starter.network import Starter
from hohonet.data.augment import Augmentation, Batch
from hohonet.data.cache import Cache
from hohonet.data.record import UNLABELLED
from hohonet.models.network import Architecture, Network
from hohonet.tasks.joint import JointObjective
from hohonet.tasks.objective import masked_mean

# Tokens are remembered as bytes, in steps of this size.
TOKEN_STEP = 0.1
MAX_REMEMBERED_BYTES = 6 * 2**30
TOKEN_DROPOUT = 0.1
COLOUR_JITTER = 0.25
# Against one for depth, in metres, and for the boundary, in radians.
WEIGHTS = {"semantic": 0.7, "rows": 0.5, "overlap": 2.0, "boundary": 4.0}
# Radians below the horizon: walls count as no further than 16 m.
FARTHEST = 0.1


@dataclass(frozen=True)
class Turn:
    """A `share` of a whole turn, and perhaps a mirror: the augmentation that remembered tokens can still be given."""

    share: float
    mirrored: bool

    def apply(self, x: Tensor, dim: int) -> Tensor:
        x = x.roll(round(self.share * x.shape[dim]), dim)
        return x.flip(dim) if self.mirrored else x

    def undo(self, x: Tensor, dim: int) -> Tensor:
        return (x.flip(dim) if self.mirrored else x).roll(-round(self.share * x.shape[dim]), dim)


class StarterObjective(JointObjective):
    """The frozen encoder is most of a step's work. Without augmentation, it sees each panorama only once."""

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        super().__init__(config, augmentation)
        self.remembered: dict[int, Tensor] = {}

    def sample(self, cache: Cache, item: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
        gain = np.exp(COLOUR_JITTER * (rng.normal() + 0.3 * rng.normal(size=(3, 1, 1)))).astype(np.float32)
        return super().sample(cache, item, rng) | {"item": np.array(item), "gain": gain}

    def forward(self, model: Network, batch: Batch) -> dict[str, Tensor]:
        starter = cast(Starter, getattr(model, "module", model))  # under torchrun it is wrapped
        x, items = batch["input"], batch["item"].tolist()
        steps = torch.stack([self._tokens(starter, *each) for each in zip(items, x, strict=True)]).to(x.device)
        scale = dropout2d(x.new_full((len(x), steps.shape[3], 1, 1), TOKEN_STEP), TOKEN_DROPOUT)
        # The tokens are the largest tensor of a step, so they go straight to the precision that will read them.
        dtype = torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else x.dtype
        turn = Turn(float(torch.randint(steps.shape[2], ())) / steps.shape[2], bool(torch.randint(2, ())))
        tokens = turn.apply(steps, dim=2).to(dtype).permute(0, 3, 1, 2) * scale.to(dtype)
        # Only the convolutions on the pixels see the changed colours.
        outputs = model(turn.apply(x * batch["gain"], dim=3), tokens)
        return {name: turn.undo(value, dim=2 if name == "rows" else -1) for name, value in outputs.items()}

    def _tokens(self, model: Starter, item: int, x: Tensor) -> Tensor:
        """(rows, columns, channels) bytes, on the CPU."""
        if item in self.remembered:
            return self.remembered[item]
        tokens = (model.tokens(x[None])[0].permute(1, 2, 0) / TOKEN_STEP).round().clamp(-127, 127).to("cpu", torch.int8)
        if self.augmentation == Augmentation() and len(self.remembered) * tokens.numel() < MAX_REMEMBERED_BYTES:
            self.remembered[item] = tokens
        return tokens

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        cells = slice(STRIDE // 2, None, STRIDE)
        batch = batch | {
            name: batch[name][..., cells, cells] for name in ("input", "depth", "semantic") if name in batch
        }
        losses: dict[str, Tensor] = {}
        for part in self.parts:
            losses |= _unweighted(outputs, batch) if part.label == "semantic" else part.losses(outputs, batch)
        if "rows" in outputs:
            losses["rows"] = _row_loss(outputs["rows"], batch["boundary"])
            losses["overlap"] = _overlap_loss(outputs["boundary"], batch["boundary"])
        return {name: WEIGHTS.get(name, 1) * loss for name, loss in losses.items()}


def _unweighted(outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
    """The authors' class weights would have every doubtful wall called a board or a column."""
    truth = batch["semantic"].long()
    each = cross_entropy(outputs["semantic"], truth, ignore_index=UNLABELLED, reduction="none")
    return {"semantic": masked_mean(each, truth != UNLABELLED)}


def _row_loss(rows: Tensor, boundary: Tensor) -> Tensor:
    """Cross-entropy with the two rows that the true boundary lies between."""
    count = rows.shape[3]
    angle = boundary.abs().unflatten(2, (-1, STRIDE // COLUMNS_PER_CELL)).mean(dim=3, keepdim=True)
    row = (angle * (2 * count / torch.pi) - 0.5).clamp(0, count - 1.001)
    return -torch.lerp(rows.gather(3, row.long()), rows.gather(3, row.long() + 1), row.frac()).mean()


def _overlap_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """One less the floors' IoU. A degree at a far wall is worth much more floor than at a near one."""
    first, second = (boundary[:, 1].clamp(min=FARTHEST).tan() ** -2 for boundary in (predicted, truth))
    return 1 - (torch.minimum(first, second).sum(dim=1) / torch.maximum(first, second).sum(dim=1)).mean()
