import numpy as np

from hohonet.geometry.pose import Pose
from hohonet.inference.gallery import PANEL_HEIGHT, Gallery
from hohonet.inference.pictures import PREDICTION, TRUTH, draw_plan
from hohonet.tasks.two_view.decoding import Merged
from hohonet.tasks.two_view.pairs import Pair

ROUGH = (170, 170, 170)


class TwoViewGallery(Gallery):
    caption = (
        "Both panoramas; their true rooms, the anchor's in blue and the other's under the given pose (grey) and the "
        "final one (orange); the joint truth (blue) and the prediction (orange)."
    )

    def panels(self, case: Pair, prediction: Merged) -> list[np.ndarray]:
        anchor, other = (layout.floor for layout in case.layouts)
        cameras = np.array([(pose.x, pose.y) for pose in (Pose(), prediction.pose)])
        rooms = [(prediction.rough.apply(other), ROUGH), (anchor, TRUTH), (prediction.pose.apply(other), PREDICTION)]
        joint = [(case.joint, TRUTH), (prediction.floor, PREDICTION)]
        plans = [draw_plan(2 * PANEL_HEIGHT, outlines, cameras) for outlines in (rooms, joint)]
        return [case.anchor.image, case.other.image, *plans]
