from typing import Any

import numpy as np

from hohonet.data.classes import UNLABELLED
from hohonet.data.record import Record
from hohonet.tasks.scorer import Outputs, Scorer
from hohonet.tasks.semantic.metrics import confusion_matrix


class SemanticScorer(Scorer):
    label = "semantic"

    def decode(self, case: Record, outputs: Outputs, protocol: str) -> np.ndarray:
        return outputs["semantic"].argmax(axis=0).astype(np.uint8)

    def score(self, case: Record, prediction: np.ndarray, protocol: str) -> dict[str, Any]:
        assert case.semantic is not None
        # Depth is loaded only when it is an input, and then it too keeps a pixel from being blank.
        seen = case.image.any(axis=2) if case.depth is None else case.image.any(axis=2) | (case.depth > 0)
        return {"confusion": confusion_matrix(prediction, np.where(seen, case.semantic, UNLABELLED)).ravel()}
