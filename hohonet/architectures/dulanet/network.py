"""DuLa-Net (Yang et al., CVPR 2019) with the ResNet-50 of its second version: a panorama branch feeds a ceiling one."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from pydantic import Field
from torch import Tensor, nn

from hohonet.geometry.floor_view import FloorView
from hohonet.models.network import Network
from hohonet.models.plain_resnet import PlainResNet, PlainResNetArchitecture, up_conv

STEPS = 5
FUSION_WEIGHTS = tuple(0.6 / 3**step for step in range(STEPS))
INITIAL_HEIGHT = 2.9


class DuLaNetConfig(PlainResNetArchitecture):
    title = "DuLa-Net"

    name: str = "dulanet"
    decoder_channels: int = Field(256, gt=0, multiple_of=16)  # of the first step; each later one has half as many
    field_of_view: float = Field(160.0, ge=90, lt=180)
    dropout: float = Field(0.5, ge=0, lt=1)  # in the height head

    @property
    def view(self) -> FloorView:
        return FloorView(self.height, self.field_of_view)

    def build(self) -> "DuLaNet":
        return DuLaNet(self)


class _Branch(nn.Module):
    def __init__(self, config: DuLaNetConfig) -> None:
        super().__init__()
        self.encoder = PlainResNet(config.backbone)
        widths = [self.encoder.channels[-1], *(config.decoder_channels // 2**step for step in range(STEPS))]
        self.decoder = nn.ModuleList(up_conv(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.head = nn.Conv2d(widths[-1], 1, 3, padding=1, bias=False)

    def forward(self, x: Tensor, additions: Sequence[Tensor] = ()) -> tuple[Tensor, list[Tensor]]:
        """A mask's logits, and the features that went into each decoding step."""
        x, features = self.encoder(x)[-1], []
        for number, step in enumerate(self.decoder):
            features.append(x + additions[number].to(x.dtype) if additions else x)
            x = step(features[-1]).relu_()
        return self.head(x).float(), features


class DuLaNet(Network):
    """Gives the room's `height` (B, 1) in metres and the logits of two masks.

    `surfaces` (B, 1, H, W) is the panorama's ceiling and floor; `plan` (B, 1, H, H) is the room in the ceiling view.
    """

    def __init__(self, config: DuLaNetConfig) -> None:
        super().__init__(config)
        self.view = config.view
        self.panorama, self.ceiling = _Branch(config), _Branch(config)
        last = nn.Linear(64, 1)
        nn.init.constant_(last.bias, INITIAL_HEIGHT)
        self.height = nn.Sequential(
            nn.Linear(2 * (config.height // 2**STEPS) ** 2, 256),
            nn.Dropout(config.dropout),
            nn.Linear(256, 64),
            nn.Dropout(config.dropout),
            last,
        )

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        self.check_input(x)
        surfaces, features = self.panorama(x)
        additions = [weight * self._look_up(feature) for weight, feature in zip(FUSION_WEIGHTS, features, strict=True)]
        plan, _ = self.ceiling(self._look_up(x), additions)
        # The height sets the room's scale, which half precision would round by centimetres.
        with torch.autocast(x.device.type, enabled=False):
            height = self.height(features[0].float().mean(dim=1).flatten(1))
        return {"surfaces": surfaces, "plan": plan, "height": height}

    def _look_up(self, panoramas: Tensor) -> Tensor:
        return FloorView(panoramas.shape[2], self.view.field_of_view).project(panoramas, up=True)
