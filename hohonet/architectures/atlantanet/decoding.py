import cv2
import numpy as np
import shapely
from scipy.special import expit

from hohonet.architectures.atlantanet.network import AtlantaNetConfig
from hohonet.geometry import sphere
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout, wall_distances
from hohonet.geometry.outlines import simplify_outline, trace_regions
from hohonet.geometry.polygons import outer_ring
from hohonet.tasks.layout.decoding import NO_ROOM, OutlineDecoder
from hohonet.tasks.scorer import Outputs

# The ceilings that are tried, and the one assumed when none fits, in metres above the camera.
RISE_STEP = 0.05
RISES = np.arange(0.1, 3.3, RISE_STEP)
DEFAULT_RISE = 1.3
RAYS = 256
# An outline's reliability is 1 for a mask in one piece, and falls with the size of a second piece.
RELIABLE, SPLIT, CAMERA_OUTSIDE = 0.7, 0.5, 0.1


class AtlantaNetDecoder(OutlineDecoder):
    config: AtlantaNetConfig

    def raw(self, outputs: Outputs) -> Layout:
        """The ceiling's outline, which furniture does not hide, unless it is in pieces and the floor's is better."""
        (ceiling, ceiling_reliability), (floor, floor_reliability) = map(self._outline, outputs["plans"])
        floor = floor * ASSUMED_CAMERA_HEIGHT
        rise = self._rise(ceiling, floor) if ceiling_reliability and floor_reliability else DEFAULT_RISE
        use_floor = ceiling_reliability < min(RELIABLE, floor_reliability)
        return Layout(floor if use_floor else ceiling * rise, ASSUMED_CAMERA_HEIGHT + rise)

    def published(self, outputs: Outputs) -> Layout:
        """Straight walls at any angle: the method makes no Manhattan assumption."""
        room = self.raw(outputs)
        return Layout(simplify_outline(room.floor), room.height)

    def _outline(self, logits: np.ndarray) -> tuple[np.ndarray, float]:
        """The room on the view's plane, cut out at Otsu's threshold, and its reliability."""
        probability = expit(logits)
        grey = probability / max(float(probability.max()), 1e-6) * 255
        level, _ = cv2.threshold(grey.astype(np.uint8), 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
        pieces = [shapely.Polygon(ring) for ring in trace_regions(grey, level + 0.5, self.config.view)]
        if not pieces:
            return NO_ROOM, 0.0
        reliability = 1 - sum(piece.area for piece in pieces[1:]) / pieces[0].area
        room = shapely.MultiPolygon(pieces).convex_hull if reliability < SPLIT else pieces[0]
        return outer_ring(room), reliability if shapely.contains_xy(room, 0, 0) else CAMERA_OUTSIDE

    def _rise(self, ceiling: np.ndarray, floor: np.ndarray) -> float:
        """The height above the camera at which most of the ceiling's outline falls on the floor's."""
        to_ceiling, to_floor = (wall_distances([ring], sphere.longitudes(RAYS)) for ring in (ceiling, floor))
        seen = np.isfinite(to_ceiling + to_floor)
        tolerance = max(ASSUMED_CAMERA_HEIGHT / self.config.view.pixels_per_unit, RISE_STEP)
        overlap = np.exp(-(((RISES[:, None] * to_ceiling[seen] - to_floor[seen]) / tolerance) ** 2)).sum(axis=1)
        return float(RISES[overlap.argmax()]) if overlap.max() >= 1 else DEFAULT_RISE
