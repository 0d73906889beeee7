import numpy as np

from hohonet.tasks.layout.decoding import LayoutDecoder


class RingDecoder(LayoutDecoder):
    def signals(self, outputs):
        return outputs["angles"] * [[-1], [1]], np.zeros(outputs["angles"].shape[1])
