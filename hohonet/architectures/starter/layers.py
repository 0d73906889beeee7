"""The starter's frozen DINOv2 encoder, and its head for the boundaries.

The ceiling and the floor show the same wall at distances that differ by one factor, the room's. Once that is found, the
two distributions are multiplied: where a cupboard hides the floor, or a lamp the ceiling, the surer one decides.
"""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import interpolate, layer_norm

from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.models.layers import WrapUpsample, wrap
from hohonet.models.network import Pretrainable
from hohonet.models.pretrained import published_weights
from hohonet.settings import Settings

NAME = "vit_{}_patch14_reg4_dinov2"
SIZES = {384: "small", 768: "base"}
PATCH, BLOCKS, HEAD_WIDTH = 14, 12, 64
TOKEN_STRIDE = 16  # the picture is shrunk so that one patch covers this many of its pixels
# It knows nothing of panoramas, so it is shown this many patches past each edge, and what lies on the seam stays whole.
MARGIN = 3

STRIDE = 4  # of the latent
COLUMNS_PER_CELL = 2
# A boundary's spread in log distance counts as no less than this.
LEAST_SPREAD = 0.02
# Columns whose two boundaries disagree with the room by much more than this, in log distance, do not set its factor.
DISAGREEMENT = 0.05


class DinoSettings(Settings):
    width: int = Field(768, gt=0, multiple_of=HEAD_WIDTH)  # 384 and 768 have published weights
    blocks: tuple[PositiveInt, ...] = Field((4, 8, 12), min_length=1)  # whose tokens are used, counted from 1


class Dinov2(Pretrainable):
    """Maps a normalised panorama to (B, channels, H/16, W/16). Each block's tokens have mean 0 and deviation 1."""

    def __init__(self, settings: DinoSettings, height: int) -> None:
        from timm import create_model  # takes seconds

        super().__init__()
        self.settings, self.channels = settings, settings.width * len(settings.blocks)
        self.rows = height // TOKEN_STRIDE
        self.transformer = create_model(
            NAME.format("base"),
            img_size=(self.rows * PATCH, 2 * (self.rows + MARGIN) * PATCH),
            embed_dim=settings.width,
            depth=max(settings.blocks),
            num_heads=settings.width // HEAD_WIDTH,
        ).requires_grad_(False)
        for block in self.transformer.blocks:
            block.attn.fused_attn = False  # on a CPU, in bf16, plain products take a third less time

    def load_pretrained(self) -> None:
        from timm.models.vision_transformer import checkpoint_filter_fn

        if self.settings.width not in SIZES or max(self.settings.blocks) > BLOCKS:
            raise HohonetError(f"DINOv2's weights have {BLOCKS} blocks of width 384 or 768; set pretrained to false")
        state = published_weights(f"timm/{NAME.format(SIZES[self.settings.width])}.lvd142m", "DINOv2")
        state = checkpoint_filter_fn(state, self.transformer)  # fits the position code to our shape
        self.transformer.load_state_dict({key: state[key] for key in self.transformer.state_dict()})

    def forward(self, x: Tensor) -> Tensor:
        x = interpolate(x, (self.rows * PATCH, 2 * self.rows * PATCH), mode="bilinear")
        maps = self.transformer.forward_intermediates(
            wrap(x, MARGIN * PATCH),
            indices=[block - 1 for block in self.settings.blocks],
            output_fmt="NLC",
            intermediates_only=True,
        )
        tokens = torch.cat([layer_norm(tokens, (self.settings.width,)) for tokens in maps], dim=2)
        return tokens.unflatten(1, (self.rows, -1))[:, :, MARGIN:-MARGIN].permute(0, 3, 1, 2)


class BoundaryHead(nn.Module):
    """Rows are counted from the horizon outwards, for the ceiling and the floor alike."""

    angles: Tensor

    def __init__(self, latent: int, height: int) -> None:
        super().__init__()
        self.register_buffer("angles", torch.from_numpy(-sphere.latitudes(height)[height // 2 :]).float(), False)
        self.ceiling, self.floor = (nn.Conv2d(latent, STRIDE * COLUMNS_PER_CELL, 1) for _ in range(2))
        self.widen = WrapUpsample(2 * height // STRIDE * COLUMNS_PER_CELL, 2 * height)

    def forward(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The boundary (B, 2, W) in radians, and the log-probabilities (B, 2, W/2, H/2) of its rows."""
        above, below = latent.chunk(2, dim=2)
        logits = torch.stack([_by_column(self.ceiling(above)).flip(2), _by_column(self.floor(below))], dim=1)
        with torch.autocast(latent.device.type, enabled=False):
            rows = logits.float().log_softmax(dim=3)
            ratio = self._ratio(rows.exp())
            both = rows[:, 1] + rows[:, 0] @ self._ceiling_to_floor(ratio)
            floor = self.widen((both.softmax(dim=2) @ self.angles)[:, None])
            return torch.cat([-torch.atan(ratio * floor.tan()), floor], dim=1), rows

    def _ratio(self, chances: Tensor) -> Tensor:
        """(B, 1, 1) the ceiling's height above the camera over the camera's above the floor."""
        nearness = self.angles.tan().log()
        mean = chances @ nearness
        variance = (chances @ nearness**2 - mean**2).clamp(min=0).sum(dim=1)
        gap, sureness = mean[:, 0] - mean[:, 1], 1 / (variance.detach() + LEAST_SPREAD**2)
        weight = sureness
        for _ in range(3):
            typical = (weight * gap).sum(dim=1, keepdim=True) / weight.sum(dim=1, keepdim=True)
            weight = sureness / (1 + ((gap - typical).detach() / DISAGREEMENT) ** 2)
        return typical.exp()[:, None]

    def _ceiling_to_floor(self, ratio: Tensor) -> Tensor:
        """(B, H/2, H/2) interpolates the ceiling's rows at the wall distance of each of the floor's."""
        wanted = torch.atan(ratio * self.angles.tan()).clamp(self.angles[0], self.angles[-1])
        return (1 - (wanted - self.angles[:, None]).abs() / (2 * self.angles[0])).clamp(min=0)


def _by_column(cells: Tensor) -> Tensor:
    """(B, columns, rows), from the logits that each cell of the latent gives for its own pixels."""
    return cells.unflatten(1, (COLUMNS_PER_CELL, STRIDE)).permute(0, 4, 1, 3, 2).flatten(3).flatten(1, 2)
