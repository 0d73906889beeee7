"""Scoring classes, and their gallery."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hohonet.data.cache import Cache
from hohonet.data.record import UNLABELLED, Record
from hohonet.tasks.gallery import Gallery, colour_classes
from hohonet.tasks.scorer import Outputs, Scorer
from hohonet.tasks.semantic.classes import require_same_classes
from hohonet.tasks.semantic.metrics import confusion_matrix

# Of the first of `CLASS_COLOURS`.
COLOUR_NAMES = (
    *("purple", "cyan", "brown", "pale blue", "red", "grey", "pink"),
    *("orange", "green", "light green", "yellow", "beige", "blue"),
)


class SemanticScorer(Scorer):
    label = "semantic"

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        require_same_classes(self.model.config, cache)
        return super().items(cache, splits)

    def decode(self, case: Record, outputs: Outputs, protocol: str) -> np.ndarray:
        return outputs["semantic"].argmax(axis=0).astype(np.uint8)

    def score(self, case: Record, prediction: np.ndarray, protocol: str) -> dict[str, Any]:
        assert case.semantic is not None
        # Depth is loaded only when it is an input, and then it too keeps a pixel from being blank.
        seen = case.image.any(axis=2) if case.depth is None else case.image.any(axis=2) | (case.depth > 0)
        config = self.model.config
        confusion = confusion_matrix(prediction, np.where(seen, case.semantic, UNLABELLED), config.classes)
        return {"confusion": confusion.ravel()} | ({"classes": list(config.class_names)} if config.class_names else {})


class SemanticGallery(Gallery):
    def __init__(self, class_names: Sequence[str]) -> None:
        super().__init__(class_names)
        key = [f"{name} {colour}" for name, colour in zip(class_names, COLOUR_NAMES, strict=False)]
        key += ["later classes in other colours"] if len(class_names) > len(key) else []
        self.caption = (
            f"Image, truth and prediction, with {', '.join(key)}, and unlabelled black. "
            "Where the input is blank, nothing is learnt or scored."
        )

    def panels(self, case: Record, prediction: np.ndarray) -> list[np.ndarray]:
        assert case.semantic is not None
        return [case.image, colour_classes(case.semantic), colour_classes(prediction)]
