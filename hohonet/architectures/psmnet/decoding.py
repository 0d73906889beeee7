"""From PSMNet's mask to a floor plan, by its Mostly Manhattan post-processing of the traced outline."""

import numpy as np
from scipy.special import logit

from hohonet.architectures.psmnet.network import PSMNetConfig
from hohonet.geometry.mostly_manhattan import mostly_manhattan
from hohonet.geometry.outlines import simplify_outline, trace_regions
from hohonet.tasks.scorer import Outputs
from hohonet.tasks.two_view.decoding import FOOTPRINT, TwoViewDecoder


class PSMNetDecoder(TwoViewDecoder):
    config: PSMNetConfig

    def floor(self, outputs: Outputs, yaw: float | None) -> np.ndarray:
        regions = trace_regions(outputs["joint"][0], float(logit(self.config.threshold)), self.config.view)
        return mostly_manhattan(simplify_outline(regions[0]) if regions else FOOTPRINT, yaw)
