"""What a backbone provides, and the settings of a layout network that has one."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from hohonet import plugins
from hohonet.models.network import Architecture, Pretrainable

BACKBONES = "hohonet.models.backbones"
STRIDES = (4, 8, 16, 32)


class Backbone(Pretrainable):
    """Maps a normalised image (B, C, H, W) to four maps (B, channels[i], H/s, W/s) at `STRIDES`. Built from C."""

    title: ClassVar[str]
    channels: tuple[int, ...]

    def heights(self, height: int) -> list[int]:
        """The rows of each feature map, for a picture of `height` rows."""
        return [math.ceil(height / stride) for stride in STRIDES]


def backbone_module(name: str) -> str:
    return plugins.module_name(BACKBONES, name, "backbone")


def backbone_class(name: str) -> type[Backbone]:
    return plugins.subclass_in(backbone_module(name), Backbone)


BackboneName = Annotated[str, AfterValidator(lambda name: backbone_module(name).rpartition(".")[2])]


class LayoutArchitecture(Architecture):
    """The settings of a network that predicts only a layout, from RGB, through a backbone that is picked by name."""

    tasks: tuple[Literal["layout"]] = ("layout",)
    input: Literal["rgb"] = "rgb"
    height: int = Field(512, ge=64, le=4096, multiple_of=32)
    backbone: BackboneName = "resnet50"

    def modules_used(self) -> list[str]:
        return [*super().modules_used(), backbone_module(self.backbone)]

    def describe(self) -> str:
        return f"{backbone_class(self.backbone).title}, {super().describe()}"
