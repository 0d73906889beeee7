"""What the single-view layout networks have in common."""

from typing import Literal

from pydantic import Field

from hohonet.models.backbone import BackboneName, backbone_class, backbone_module
from hohonet.models.network import Architecture


class LayoutArchitecture(Architecture):
    tasks: tuple[Literal["layout"]] = ("layout",)
    input: Literal["rgb"] = "rgb"
    height: int = Field(512, ge=64, le=4096, multiple_of=32)
    backbone: BackboneName = "resnet50"

    def modules_used(self) -> list[str]:
        return [*super().modules_used(), backbone_module(self.backbone)]

    def describe(self) -> str:
        return f"{backbone_class(self.backbone).title}, {super().describe()}"
