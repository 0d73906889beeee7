from torch import Tensor
from torch.nn.functional import cross_entropy

from hohonet.data.augment import Augmentation, Batch
from hohonet.data.classes import CLASSES, UNLABELLED
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture
from hohonet.tasks.objective import Objective, masked_mean

# The authors' weights for Stanford2D3D, in the order of CLASSES.
CLASS_WEIGHTS = (
    *(28.4696, 21.7185, 11.3940, 8.8658, 17.5377, 7.7713, 20.2949),
    *(8.1953, 10.0595, 43.4360, 20.9806, 3.2783, 20.9854),
)


class SemanticObjective(Objective):
    """Weighted cross-entropy, as a plain mean over the pixels that have a label and are not blank in the input."""

    label = "semantic"

    def __init__(self, config: Architecture, augmentation: Augmentation) -> None:
        if getattr(config, "classes", len(CLASSES)) != len(CLASSES):
            raise HohonetError(f"labels have {len(CLASSES)} classes, so model.classes must be {len(CLASSES)}")
        super().__init__(config, augmentation)

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        logits, truth = outputs["semantic"], batch["semantic"].long()
        weights = logits.new_tensor(CLASS_WEIGHTS)
        each = cross_entropy(logits, truth, weights / weights.mean(), ignore_index=UNLABELLED, reduction="none")
        return {"semantic": masked_mean(each, (truth != UNLABELLED) & (batch["input"].sum(dim=1) > 0))}
