from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy

from hohonet.data.augment import Batch
from hohonet.data.cache import Cache
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.tasks.objective import Objective, masked_mean
from hohonet.tasks.semantic.classes import predicted_classes, require_same_classes

# The authors' weights for Stanford2D3D, in the order of CLASSES. A user's own classes weigh the same.
CLASS_WEIGHTS = (
    *(28.4696, 21.7185, 11.3940, 8.8658, 17.5377, 7.7713, 20.2949),
    *(8.1953, 10.0595, 43.4360, 20.9806, 3.2783, 20.9854),
)


class SemanticObjective(Objective):
    """Weighted cross-entropy, as a plain mean over the pixels that have a label and are not blank in the input."""

    label = "semantic"

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        require_same_classes(self.config, cache)
        return super().items(cache, splits)

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        logits, truth = outputs["semantic"], batch["semantic"].long()
        usual = predicted_classes(self.config) == CLASSES
        weights = logits.new_tensor(CLASS_WEIGHTS) if usual else logits.new_ones(self.config.classes)
        each = cross_entropy(logits, truth, weights / weights.mean(), ignore_index=UNLABELLED, reduction="none")
        return {"semantic": masked_mean(each, (truth != UNLABELLED) & (batch["input"].sum(dim=1) > 0))}
