"""Scoring a room's layout, and its gallery."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from hohonet.data.images import resize_image
from hohonet.data.record import Record
from hohonet.geometry.layout import Layout
from hohonet.models.network import Architecture, Network
from hohonet.tasks.gallery import PANEL_HEIGHT, PREDICTION, TRUTH, Gallery, draw_layout, draw_plan
from hohonet.tasks.layout.decoding import decoder_module, make_decoder
from hohonet.tasks.layout.metrics import score_layout
from hohonet.tasks.scorer import Outputs, Scorer


class LayoutScorer(Scorer):
    label = "layout"

    def __init__(self, model: Network, device: torch.device) -> None:
        super().__init__(model, device)
        self.decoder = make_decoder(model.config)

    @classmethod
    def modules_used(cls, config: Architecture) -> list[str]:
        return [*super().modules_used(config), decoder_module(config)]

    def decode(self, case: Record, outputs: Outputs, protocol: str) -> Layout:
        return self.decoder.decode(outputs, protocol)

    def score(self, case: Record, prediction: Layout, protocol: str) -> dict[str, Any]:
        assert case.layout is not None
        return asdict(score_layout(prediction, case.layout)) | {"corners": len(case.layout.floor)}


class LayoutGallery(Gallery):
    caption = "Image, truth (blue), prediction (orange), and both from above."

    def panels(self, case: Record, prediction: Layout) -> list[np.ndarray]:
        assert case.layout is not None
        image, truth = resize_image(case.image, PANEL_HEIGHT), case.layout.at_camera_height()
        plan = draw_plan(PANEL_HEIGHT, [(truth.floor, TRUTH), (prediction.floor, PREDICTION)])
        return [image, draw_layout(image, truth, TRUTH), draw_layout(image, prediction, PREDICTION), plan]
