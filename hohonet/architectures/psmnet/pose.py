"""PSMNet's two pose heads: the paper's regression, and our search.

The paper's head must learn what a turn or a shift does to a picture. This one is told, so it learns in minutes.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, grid_sample, pad, unfold

from hohonet.architectures.psmnet.layers import (
    Panoramas,
    Up,
    channels_last_gradient,
    conv_relu,
    level_widths,
    side_by_side,
)
from hohonet.geometry import sphere
from hohonet.geometry.floor_view import FloorView, rotate

MAX_TURN = math.radians(40)
MAX_SHIFT = 0.45  # camera heights
TURNS = 13
DESCRIPTOR = 8
# The first weight of the two views' agreement on the room's axes, against that of their floors.
AXES_WEIGHT = 30.0
SCHARR = ((-3, 0, 3), (-10, 0, 10), (-3, 0, 3))


class RegressionHead(nn.Module):
    """Strided convolutions along both views' tokens, then a linear layer that gives the pose's `correction`."""

    def __init__(self, width: int, tokens: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(4 * width, width, 2, 2),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.Flatten(2),
            nn.Conv1d(width, width // 4, 3, 3),
            nn.BatchNorm1d(width // 4),
            nn.ReLU(inplace=True),
            nn.Conv1d(width // 4, 1, 3, 3),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(tokens // 2 // 3 // 3, 3),
        )

    def forward(self, features: Tensor, *_: object) -> dict[str, Tensor]:
        return {"correction": self.layers(torch.stack(features.flatten(2).chunk(2), dim=2)).float()}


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


def edge_axes(panoramas: Tensor, trust: Tensor) -> Tensor:
    """(B, 2) the mean cosine and sine of four times the direction that edges have on the plan, if they are level.

    Four times, so that all of a room's walls agree. `trust` (B, 1, H/2, W/2) is the logarithm of each cell's weight.
    """
    height, width = panoramas.shape[2:]
    longitude, latitude = (
        panoramas.new_tensor(angles) for angles in (sphere.longitudes(width), sphere.latitudes(height))
    )
    scharr = panoramas.new_tensor(SCHARR)
    grey = pad(pad(panoramas.mean(dim=1, keepdim=True), [1, 1, 0, 0], "circular"), [0, 0, 1, 1], "replicate")
    around, down = conv2d(grey, torch.stack([scharr, scharr.T])[:, None]).unbind(1)
    # The gradient in a floor or ceiling view, away from the camera. An upright edge has none, and so no vote.
    outward = down * (latitude.sin() * latitude.cos())[:, None]
    direction = -4 * (longitude + torch.atan2(around, outward))
    votes = torch.stack([direction.cos(), direction.sin(), torch.ones_like(direction)], dim=1) * outward.abs()[:, None]
    totals = (avg_pool2d(votes, 2).flatten(2) * trust.flatten(2).softmax(dim=-1)).sum(dim=-1)
    return totals[:, :2] / (totals[:, 2:] + 1e-8)


class SearchHead(nn.Module):
    """Gives every candidate's `match` as a logit, their mean as the `correction`, and each panorama's `axes`.

    The axes (B, 2, 2) fix the turn even where the two views share little floor.
    """

    def __init__(self, width: int, view: FloorView) -> None:
        super().__init__()
        self.candidates = Candidates(view)
        self.to_quarter, self.to_half = Up(4 * width, width), Up(width, width)
        seen = level_widths(width)[-2]
        self.from_panorama = conv_relu(seen + 1, width)
        self.describe = nn.Conv2d(width, DESCRIPTOR, 3, padding=1)
        self.trust = nn.Conv2d(seen, 1, 3, padding=1)
        self.axes_weight = nn.Parameter(torch.zeros(()))

    def forward(
        self, features: Tensor, pyramid: list[Tensor], panoramas: Panoramas, poses: Tensor
    ) -> dict[str, Tensor]:
        """Every input holds the anchors first, then the other views."""
        half, quarter = pyramid[:2]
        seen = side_by_side(panoramas.levels[-2], avg_pool2d(panoramas.floors.sigmoid(), 2))
        projected = self.candidates.cells.project(channels_last_gradient(seen), poses)
        cells = (
            self.to_half(self.to_quarter(features) + quarter)
            + half
            + self.from_panorama(projected.contiguous(memory_format=torch.channels_last))
        )
        descriptors, trust = self.describe(cells).float(), self.trust(panoramas.levels[-2]).float()
        (anchor, other), pose = descriptors.chunk(2), poses.chunk(2)[1]
        with torch.autocast(pose.device.type, enabled=False):
            axes = torch.stack(edge_axes(panoramas.images, trust).chunk(2), dim=1)
            match = self._floors_agree(anchor, other, pose) + self._axes_agree(axes, pose)[..., None]
            correction = match.flatten(1).softmax(dim=1) @ self.candidates.corrections.to(match)
        return {"correction": correction, "match": match.flatten(1), "axes": axes}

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

    def _axes_agree(self, axes: Tensor, pose: Tensor) -> Tensor:
        """(B, turns)."""
        turned = rotate(rotate(axes[:, 1:], 4 * pose[:, 2]).transpose(0, 1), 4 * self.candidates.turns.to(axes))
        return AXES_WEIGHT * self.axes_weight.exp() * (turned * axes[:, 0]).sum(dim=-1).T
