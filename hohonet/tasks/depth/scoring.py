from typing import Any

import numpy as np

from hohonet.data.record import Record
from hohonet.tasks.depth.metrics import score_depth
from hohonet.tasks.scorer import Outputs, Scorer


class DepthScorer(Scorer):
    label = "depth"

    def decode(self, case: Record, outputs: Outputs, protocol: str) -> np.ndarray:
        return outputs["depth"][0]

    def score(self, case: Record, prediction: np.ndarray, protocol: str) -> dict[str, Any]:
        assert case.depth is not None
        return score_depth(prediction, case.depth, protocol)
