import numpy as np
import shapely

from hohonet.geometry.fitting import boundary_slopes
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout
from hohonet.geometry.outlines import fit_to_grid
from hohonet.geometry.polygons import outer_ring
from hohonet.tasks.layout.decoding import LayoutDecoder
from hohonet.tasks.scorer import Outputs

# The authors fit the floor on a canvas that reaches this many metres from the camera.
REACH = 10.0


class LED2NetDecoder(LayoutDecoder):
    def signals(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        return outputs["coarse_boundary"], np.zeros(outputs["coarse_boundary"].shape[1])

    def raw(self, outputs: Outputs) -> Layout:
        """The floor boundary, under the ceiling that fits it best by least squares."""
        rise, drop = boundary_slopes(outputs["coarse_boundary"])
        ratio = float((1 / (rise * drop)).sum() / (1 / rise**2).sum())
        return Layout(super().raw(outputs).floor, ASSUMED_CAMERA_HEIGHT * (1 + ratio))

    def published(self, outputs: Outputs) -> Layout:
        room = self.raw(outputs)
        return Layout(fit_to_grid(outer_ring(room.polygon & shapely.box(-REACH, -REACH, REACH, REACH))), room.height)
