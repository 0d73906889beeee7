"""PSMNet's ResNet-18: its third stage keeps the size, and its fourth quarters it. Nothing wraps around."""

from torch import Tensor, nn

from hohonet.errors import HohonetError
from hohonet.models.imagenet import resnet_weights
from hohonet.models.network import Pretrainable

IMAGENET_WIDTH = 64


def _stage(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    # Importing torchvision takes seconds, which reading a config should not.
    from torchvision.models.resnet import BasicBlock

    shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
    return nn.Sequential(
        BasicBlock(inputs, outputs, stride, shortcut if inputs != outputs else None), BasicBlock(outputs, outputs)
    )


class Encoder(Pretrainable):
    """Stops after the third stage, where SP² reads it. `layer4` gives 8 × `width` channels at stride 32."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.maxpool = nn.MaxPool2d(3, 2, padding=1)
        self.layer1 = _stage(width, width, 1)
        self.layer2 = _stage(width, 2 * width, 2)
        self.layer3 = _stage(2 * width, 4 * width, 1)
        self.layer4 = _stage(4 * width, 8 * width, 4)

    def forward(self, x: Tensor) -> list[Tensor]:
        """Maps of 1, 1, 2 and 4 × `width` channels, at strides 2, 4, 8 and 8."""
        pyramid = [self.bn1(self.conv1(x)).relu_()]
        pyramid.append(self.layer1(self.maxpool(pyramid[-1])))
        for stage in (self.layer2, self.layer3):
            pyramid.append(stage(pyramid[-1]))
        return pyramid

    def load_pretrained(self) -> None:
        if self.conv1.out_channels != IMAGENET_WIDTH:
            raise HohonetError(f"ImageNet weights need model.width {IMAGENET_WIDTH}; set recipe.pretrained to false")
        self.load_state_dict(resnet_weights(18))
