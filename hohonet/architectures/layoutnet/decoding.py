"""From LayoutNet's maps to a room: their ridges as boundaries, and the published gradient ascent on them."""

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import grid_sample, normalize, pad

from hohonet.geometry import sphere
from hohonet.geometry.fitting import peaks
from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout
from hohonet.geometry.manhattan import PEAK_WINDOW, fit_manhattan
from hohonet.tasks.layout.decoding import LayoutDecoder
from hohonet.tasks.scorer import Outputs

STEPS = 100
LEARNING_RATE, MOMENTUM = 1e-3, 0.9
POINTS_PER_WALL = 64
MIN_DROP = 0.05

# All are shares of the strongest response.
MIN_RIDGE = 0.85
CORNER_LEVELS = (0.25, 0.05, 0.0)


@torch.inference_mode(False)
@torch.enable_grad()
def refine_layout(room: Layout, maps: np.ndarray) -> Layout:
    """The best room that gradient ascent meets. `maps` (3, H, W) are probabilities: ceiling edge, floor edge, corner.

    Lengths are in units of the ceiling's height above the camera, to which the learning rate is suited.
    """
    wrapped = pad(torch.tensor(maps, dtype=torch.float32)[None], (1, 1, 0, 0), mode="circular")
    start = torch.tensor(room.floor / room.ceiling_above_camera, dtype=torch.float32)
    normals = normalize(start.roll(-1, 0) - start).flip(1) * torch.tensor([-1.0, 1.0])
    # How far each wall has moved, and then the floor.
    moves, velocity = torch.zeros(len(start) + 1, requires_grad=True), torch.zeros(len(start) + 1)
    best, best_score = room, -np.inf
    for _ in range(STEPS):
        slides = moves[:-1, None] * normals
        corners = start + slides + slides.roll(1, 0)
        drop = (room.camera_height / room.ceiling_above_camera + moves[-1]).clamp(min=MIN_DROP)
        score = _score(corners, drop, wrapped)
        if score.item() > best_score:
            rise = ASSUMED_CAMERA_HEIGHT / drop.item()
            moved = Layout(corners.detach().numpy() * rise, ASSUMED_CAMERA_HEIGHT + rise)
            if moved.polygon.is_valid:
                best, best_score = moved, score.item()
        velocity = MOMENTUM * velocity + torch.autograd.grad(score, moves)[0].nan_to_num()
        moves = (moves.detach() + LEARNING_RATE * velocity).requires_grad_()
    return best


def _score(corners: Tensor, drop: Tensor, wrapped: Tensor) -> Tensor:
    """The mean probability along the ceiling's edges, plus that along the floor's, plus that at the corners."""
    x, y = (
        torch.lerp(corners, corners.roll(-1, 0), torch.linspace(0, 1, POINTS_PER_WALL)[:, None, None]).flatten(0, 1).T
    )
    width = wrapped.shape[-1]
    across = torch.atan2(x, y) * ((width - 2) / width / torch.pi)
    down = torch.atan2(torch.stack([torch.tensor(-1.0), drop])[:, None], torch.hypot(x, y)) * (2 / torch.pi)
    grid = torch.stack([across.expand_as(down), down], dim=-1)[None]
    ceiling, floor, corner = grid_sample(wrapped, grid, padding_mode="border", align_corners=False)[0]
    return ceiling[0].mean() + floor[1].mean() + corner[:, : len(corners)].mean()


class LayoutNetDecoder(LayoutDecoder):
    def signals(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        _, ceiling, floor = expit(outputs["edges"])
        corner = expit(outputs["corners"][0]).sum(axis=0)
        boundary = np.stack([-_nearest_edge(ceiling), _nearest_edge(floor[::-1])])
        return boundary, (corner - corner.min()) / max(float(np.ptp(corner)), 1e-6)

    def published(self, outputs: Outputs) -> Layout:
        """HorizonNet's Manhattan fit as a start, and gradient ascent on the maps from there."""
        boundary, corner = self.signals(outputs)
        maps = expit(np.concatenate([outputs["edges"][1:], outputs["corners"]]))
        return refine_layout(fit_manhattan(boundary, _chosen_corners(corner)), maps)


def _chosen_corners(corner: np.ndarray) -> np.ndarray:
    """(W,) the signal at an even number of its peaks, four if there are that many, and zero elsewhere."""
    found = peaks(corner, max(round(PEAK_WINDOW * len(corner)), 3))
    for level in CORNER_LEVELS:
        if (count := np.count_nonzero(corner[found] > level) // 2 * 2) >= 4:
            break
    return corner * np.isin(np.arange(len(corner)), found[:count])


def _nearest_edge(probability: np.ndarray) -> np.ndarray:
    """(W,) the latitude of the first ridge from the top. Hidden walls are drawn too, nearer to the horizon."""
    height, width = probability.shape
    above, middle, below = (probability[start : start + height // 2] for start in range(3))
    ridge = (middle >= np.maximum(above, below)) & (middle >= MIN_RIDGE * middle.max(axis=0))
    peak = np.where(ridge.any(axis=0), ridge.argmax(axis=0), middle.argmax(axis=0)), np.arange(width)
    # The top of the parabola through the peak and its two neighbours.
    offset = (below[peak] - above[peak]) / np.maximum(4 * middle[peak] - 2 * (above[peak] + below[peak]), 1e-9)
    return sphere.row_to_latitude(peak[0] + 1 + offset.clip(-0.5, 0.5), height)
