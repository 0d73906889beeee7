"""LED²-Net (Wang, Yeh, Sun, Chiu and Tsai, CVPR 2021): boundaries that are trained on the wall distances they imply."""

import torch
from torch import Tensor

from hohonet.architectures.horizonnet.network import COLUMNS_PER_STEP, HorizonTrunk, HorizonTrunkConfig
from hohonet.models.layers import WrapUpsample


class LED2NetConfig(HorizonTrunkConfig):
    title = "LED²-Net"
    is_compilable = True

    name: str = "led2net"

    def build(self) -> "LED2Net":
        return LED2Net(self)


class LED2Net(HorizonTrunk):
    """Gives `coarse_boundary` (B, 2, W/4), which it learns, and the same interpolated to every column as `boundary`."""

    def __init__(self, config: LED2NetConfig) -> None:
        super().__init__(config, 2)
        self.upsample = WrapUpsample(2 * config.height // COLUMNS_PER_STEP, 2 * config.height)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        up, down = (self.steps(x).sigmoid() * (torch.pi / 2)).unbind(2)
        coarse = torch.stack([-up, down], dim=1)
        with torch.autocast(x.device.type, enabled=False):
            return {"coarse_boundary": coarse, "boundary": self.upsample(coarse)}
