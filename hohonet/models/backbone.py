"""What a backbone provides."""

import math
from typing import Annotated, ClassVar

from pydantic import AfterValidator

from hohonet import plugins
from hohonet.models.network import Pretrainable

BACKBONES = "hohonet.models.backbones"
STRIDES = (4, 8, 16, 32)


class Backbone(Pretrainable):
    """Built from the number of input channels; maps a normalised image to four feature maps at `STRIDES`."""

    title: ClassVar[str]
    channels: tuple[int, ...]

    def heights(self, height: int) -> list[int]:
        return [math.ceil(height / stride) for stride in STRIDES]


def backbone_module(name: str) -> str:
    return plugins.module_name(BACKBONES, name, "backbone")


def backbone_class(name: str) -> type[Backbone]:
    return plugins.subclass_in(backbone_module(name), Backbone)


BackboneName = Annotated[str, AfterValidator(lambda name: backbone_module(name).rpartition(".")[2])]
