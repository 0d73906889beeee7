import numpy as np

from hohonet.data.images import resize_image
from hohonet.data.record import Record
from hohonet.geometry.layout import Layout
from hohonet.inference.gallery import PANEL_HEIGHT, Gallery
from hohonet.inference.pictures import PREDICTION, TRUTH, draw_layout, draw_plan


class LayoutGallery(Gallery):
    caption = "Image, truth (blue), prediction (orange), and both from above."

    def panels(self, case: Record, prediction: Layout) -> list[np.ndarray]:
        assert case.layout is not None
        image, truth = resize_image(case.image, PANEL_HEIGHT), case.layout.at_camera_height()
        plan = draw_plan(PANEL_HEIGHT, [(truth.floor, TRUTH), (prediction.floor, PREDICTION)])
        return [image, draw_layout(image, truth, TRUTH), draw_layout(image, prediction, PREDICTION), plan]
