"""A pose head that is not in the paper: it tries a grid of corrections, and asks under which the floors agree.

The paper's head must learn what a turn or a shift does to a picture. This one is told, so it learns in minutes.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, grid_sample, pad, unfold

from hohonet.geometry.floor_view import FloorView, rotate
from hohonet.models.psmnet.layers import Up

MAX_TURN = math.radians(42)
MAX_SHIFT = 0.45  # camera heights
TURNS = 13
DESCRIPTOR = 8
# The first weight of the two views' agreement on the room's axes, against that of their floors.
AXES_WEIGHT = 20.0
SCHARR = ((-3, 0, 3), (-10, 0, 10), (-3, 0, 3))


class Candidates:
    """The corrections that are tried: every turn, with every shift by whole cells of a half-size floor view."""

    def __init__(self, view: FloorView) -> None:
        self.cells = FloorView(view.size // 2, view.field_of_view)
        self.radius = math.ceil(MAX_SHIFT * self.cells.pixels_per_unit)
        self.turns = torch.linspace(-MAX_TURN, MAX_TURN, TURNS)
        shifts = torch.arange(-self.radius, self.radius + 1) / self.cells.pixels_per_unit
        angle, y, x = torch.meshgrid(self.turns, -shifts, shifts, indexing="ij")
        self.corrections = torch.stack([x, y, angle], dim=-1).view(-1, 3)
        self.spacing = torch.tensor([*2 * [1 / self.cells.pixels_per_unit], 2 * MAX_TURN / (TURNS - 1)])

    def shares(self, correction: Tensor) -> Tensor:
        """(B, N) weights on the candidates around each correction (B, 3), whose weighted mean is that correction."""
        corrections, spacing = self.corrections.to(correction), self.spacing.to(correction)
        within = correction.clamp(corrections.amin(dim=0), corrections.amax(dim=0))
        return (1 - (within[:, None] - corrections).abs() / spacing).clamp(min=0).prod(dim=-1)


def edge_axes(views: Tensor, trust: Tensor) -> Tensor:
    """(B, 2) the mean cosine and sine of four times the direction of the views' edges, so that all four walls agree.

    `trust` (B, 1, n/2, n/2) is the logarithm of each cell's weight.
    """
    across = views.new_tensor(SCHARR)
    gradients = conv2d(views.flatten(0, 1)[:, None], torch.stack([across, -across.T])[:, None])
    x, y = pad(gradients, [1] * 4).unflatten(0, (len(views), -1)).unbind(2)
    cos, sin = (x * x - y * y).sum(dim=1), (2 * x * y).sum(dim=1)
    energy = torch.hypot(cos, sin) + 1e-8
    votes = torch.stack([cos * cos - sin * sin, 2 * cos * sin, energy**2], dim=1) / energy[:, None] ** 1.5
    totals = (avg_pool2d(votes, 2).flatten(2) * trust.flatten(2).softmax(dim=-1)).sum(dim=-1)
    return totals[:, :2] / totals[:, 2:]


class SearchHead(nn.Module):
    """Gives every candidate's `match` as a logit, their mean as the `correction`, and each view's `axes`.

    `axes` (B, 2, 2) is the cosine and sine of four times the walls' direction. It fixes the turn even where the two
    views share little floor.
    """

    def __init__(self, width: int, view: FloorView) -> None:
        super().__init__()
        self.candidates = Candidates(view)
        self.to_quarter, self.to_half = Up(4 * width, width), Up(width, width)
        self.describe = nn.Conv2d(width, DESCRIPTOR + 1, 3, padding=1)
        self.axes_weight = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, pyramid: list[Tensor], pose: Tensor) -> dict[str, Tensor]:
        views, half, quarter = pyramid[:3]
        cells = self.describe(self.to_half(self.to_quarter(features) + quarter) + half).float()
        descriptors, trust = cells[:, :DESCRIPTOR], cells[:, DESCRIPTOR:]
        with torch.autocast(pose.device.type, enabled=False):
            axes = torch.stack(edge_axes(views, trust).chunk(2), dim=1)
            match = (self._floors_agree(*descriptors.chunk(2), pose) + self._axes_agree(axes)[..., None]).flatten(1)
            correction = match.softmax(dim=1) @ self.candidates.corrections.to(match)
        return {"correction": correction, "match": match, "axes": axes}

    def _floors_agree(self, anchor: Tensor, other: Tensor, pose: Tensor) -> Tensor:
        """(B, turns, shifts): the other view is turned about its camera, and slid over the anchor's."""
        cells, radius, batch = self.candidates.cells, self.candidates.radius, len(pose)
        turns = self.candidates.turns.to(pose)
        camera = pose[:, None, :2]
        around_origin = rotate(cells.points(pose.device)[None], -turns)
        offset = camera - rotate(pose[None, :, :2], -turns).transpose(0, 1)
        grid = (around_origin + offset[:, :, None]) * pose.new_tensor([1, -1]) / cells.reach
        turned = grid_sample(other.contiguous(), grid, align_corners=False)
        slid = unfold(anchor, 2 * radius + 1, padding=radius).view(batch, DESCRIPTOR, -1, cells.size**2)
        return (slid @ turned.mT).sum(dim=1).mT / (cells.size * math.sqrt(DESCRIPTOR))

    def _axes_agree(self, axes: Tensor) -> Tensor:
        """(B, turns)."""
        turned = rotate(axes[None, :, 1], 4 * self.candidates.turns.to(axes))
        return AXES_WEIGHT * self.axes_weight.exp() * (turned * axes[:, 0]).sum(dim=-1).T
