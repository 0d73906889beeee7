import numpy as np

from hohonet.data.record import Record
from hohonet.inference.gallery import Gallery
from hohonet.inference.pictures import colour_classes


class SemanticGallery(Gallery):
    caption = (
        "Image, truth and prediction. Floor is green, wall beige, ceiling pale blue, door orange, window blue, "
        "chair red, table yellow, sofa light green, bookcase brown, board cyan, beam purple, column pink, "
        "clutter grey, and unlabelled black. Where the input is blank, nothing is learnt or scored."
    )

    def panels(self, case: Record, prediction: np.ndarray) -> list[np.ndarray]:
        assert case.semantic is not None
        return [case.image, colour_classes(case.semantic), colour_classes(prediction)]
