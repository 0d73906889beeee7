import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hohonet.data.augment import Batch
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.tasks.layout.objective import LayoutObjective

BLUR = 20 / 512  # the Gaussian's deviation, as a share of the panorama's height
BLUR_REACH = 4  # deviations; past it lies the background
BACKGROUND_SCALE = 0.2
POINTS_PER_EDGE = 64


class LayoutNetObjective(LayoutObjective):
    """Cross-entropy on blurred drawings of every edge and corner, hidden ones included."""

    def layout_targets(self, layout: Layout) -> dict[str, np.ndarray]:
        top, bottom = (
            np.column_stack([layout.floor, np.full(len(layout.floor), z)])
            for z in (layout.ceiling_above_camera, -layout.camera_height)
        )
        edges = [(top, bottom), (top, np.roll(top, 1, axis=0)), (bottom, np.roll(bottom, 1, axis=0))]
        return {
            "edges": np.stack([_draw(_arcs(start, end), self.config.height) for start, end in edges]),
            "corners": _draw(np.concatenate([top, bottom])[:, None], self.config.height)[None],
        }

    def losses(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        return {name: _loss(outputs[name], batch[name]) for name in ("edges", "corners")}


def _loss(logits: Tensor, target: Tensor) -> Tensor:
    """Most pixels are background. There the predicted probability is scaled down before it is judged."""
    background = -torch.log1p(-BACKGROUND_SCALE * logits.sigmoid())
    return torch.where(
        target > 0, binary_cross_entropy_with_logits(logits, target, reduction="none"), background
    ).mean()


def _arcs(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """(N, P, 3) rays at even angles along the edges between points (N, 3)."""
    start, end = (points[:, None] / np.linalg.norm(points, axis=1)[:, None, None] for points in (start, end))
    half_turns = np.arccos((start * end).sum(axis=2, keepdims=True).clip(-1, 1)) / np.pi
    share = ((np.arange(POINTS_PER_EDGE) + 0.5) / POINTS_PER_EDGE)[:, None]
    return start * (1 - share) * np.sinc((1 - share) * half_turns) + end * share * np.sinc(share * half_turns)


def _draw(strokes: np.ndarray, height: int) -> np.ndarray:
    """(H, 2H) the brightest of N strokes (N, P, 3), each blurred and scaled to peak at 1.

    A Gaussian is a row's factor times a column's, so a blurred stroke is one matrix product, exact between pixels.
    """
    picture = np.zeros((height, 2 * height), np.float32)
    longitudes, latitudes = (angles.astype(np.float32) for angles in sphere.rays_to_angles(strokes))
    for longitude, latitude in zip(longitudes, latitudes, strict=True):
        rows = _gaussian(sphere.latitudes(height).astype(np.float32)[:, None] - latitude)
        columns = _gaussian(sphere.wrap_angle(sphere.longitudes(2 * height).astype(np.float32) - longitude[:, None]))
        if len(longitude) > 1:
            rows *= np.hypot(np.gradient(np.unwrap(longitude)), np.gradient(latitude)) + 1e-6
        blurred = rows @ columns
        np.maximum(picture, blurred / blurred.max(), out=picture)
    return picture


def _gaussian(angle: np.ndarray) -> np.ndarray:
    squared = (angle / (BLUR * np.pi)) ** 2
    return np.exp(-squared.clip(max=BLUR_REACH**2) / 2) * (squared < BLUR_REACH**2)
