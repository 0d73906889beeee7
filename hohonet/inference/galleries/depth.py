import numpy as np

from hohonet.data.record import Record
from hohonet.inference.gallery import Gallery
from hohonet.inference.pictures import NEAR, colour_depth


class DepthGallery(Gallery):
    caption = "Image, truth and prediction. Red is 0.4 m, blue is 10 m, and black is missing."

    def panels(self, case: Record, prediction: np.ndarray) -> list[np.ndarray]:
        assert case.depth is not None
        return [case.image, colour_depth(case.depth), colour_depth(prediction.clip(NEAR))]
