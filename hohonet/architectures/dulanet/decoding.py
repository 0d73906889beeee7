import math

import numpy as np
import torch
from scipy.special import expit

from hohonet.architectures.dulanet.network import DuLaNetConfig
from hohonet.geometry.floor_view import FloorView
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout
from hohonet.geometry.outlines import fit_to_grid, trace_regions
from hohonet.tasks.layout.decoding import NO_ROOM, OutlineDecoder
from hohonet.tasks.scorer import Outputs

# Metres above the camera. An untrained network may put the ceiling below it.
LOWEST_CEILING, HIGHEST_CEILING = 0.1, 20.0


class DuLaNetDecoder(OutlineDecoder):
    config: DuLaNetConfig

    def raw(self, outputs: Outputs) -> Layout:
        """The outline of the three maps fused. They lie on the ceiling's plane, so the height sets its scale."""
        rise = float(np.clip(outputs["height"][0] - ASSUMED_CAMERA_HEIGHT, LOWEST_CEILING, HIGHEST_CEILING))
        view = self.config.view
        # The view of the floor that covers the same part of the plan as the ceiling view.
        floor_view = FloorView(view.size, 2 * math.degrees(math.atan(view.reach * rise / ASSUMED_CAMERA_HEIGHT)))
        surfaces = torch.from_numpy(expit(outputs["surfaces"]))[None]
        from_panorama = (view.project(surfaces, up=True) + floor_view.project(surfaces))[0, 0].numpy() / 2
        regions = trace_regions((expit(outputs["plan"][0]) + from_panorama) / 2, 0.5, view)
        return Layout(regions[0] * rise if regions else NO_ROOM, ASSUMED_CAMERA_HEIGHT + rise)

    def published(self, outputs: Outputs) -> Layout:
        room = self.raw(outputs)
        return Layout(fit_to_grid(room.floor), room.height)
