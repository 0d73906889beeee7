"""Sliding a Manhattan room's walls and floor until they lie on the predicted edges and corners."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, normalize, pad

from hohonet.geometry.layout import ASSUMED_CAMERA_HEIGHT, Layout

STEPS = 100
LEARNING_RATE, MOMENTUM = 1e-3, 0.9
POINTS_PER_WALL = 64
MIN_DROP = 0.05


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
