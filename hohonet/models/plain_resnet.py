"""The encoder and the decoding step of networks that pad with zeros, as if a panorama were any other picture."""

from typing import Literal

import torch
from torch import Tensor, nn

from hohonet.models.backbone import LayoutArchitecture
from hohonet.models.network import Pretrainable
from hohonet.models.pretrained import resnet_weights


class PlainResNetArchitecture(LayoutArchitecture):
    """The settings of a layout network whose backbone is a `PlainResNet`."""

    backbone: Literal["resnet18", "resnet34", "resnet50", "resnet101"] = "resnet50"

    def modules_used(self) -> list[str]:
        return [type(self).__module__]


class PlainResNet(Pretrainable):
    """torchvision's ResNet, giving five feature maps at strides 2 to 32."""

    def __init__(self, name: str, input_channels: int = 3) -> None:
        # Importing torchvision takes seconds, which reading a config should not.
        from torchvision.models import get_model

        super().__init__()
        self.depth = int(name.removeprefix("resnet"))
        self.resnet = get_model(name)
        self.channels = (64, *(self.resnet.fc.in_features // share for share in (8, 4, 2, 1)))
        del self.resnet.fc
        self.resnet.conv1 = nn.Conv2d(input_channels, 64, 7, 2, padding=3, bias=False)
        nn.init.kaiming_normal_(self.resnet.conv1.weight, mode="fan_out")

    def forward(self, x: Tensor) -> list[Tensor]:
        resnet = self.resnet
        stem = resnet.bn1(resnet.conv1(x)).relu_()
        pyramid = [stem, resnet.layer1(resnet.maxpool(stem))]
        for stage in (resnet.layer2, resnet.layer3, resnet.layer4):
            pyramid.append(stage(pyramid[-1]))
        return pyramid

    def load_pretrained(self) -> None:
        """Input channels after the colours keep their random weights."""
        state = resnet_weights(self.depth)
        state["conv1.weight"] = torch.cat([state["conv1.weight"], self.resnet.conv1.weight.detach()[:, 3:]], dim=1)
        self.resnet.load_state_dict(state)


def up_conv(inputs: int, outputs: int) -> nn.Sequential:
    """Double the size by repeating pixels, then convolve."""
    return nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(inputs, outputs, 3, padding=1))
