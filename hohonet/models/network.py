"""What every network provides: settings that describe it, and a module built from them."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator
from torch import Tensor, nn

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.models.seen import Seen
from hohonet.settings import Settings

ARCHITECTURES = "hohonet.models.architectures"


class Architecture(Settings):
    """Everything needed to build a network again. A checkpoint stores it."""

    # The subpackage of the task that holds this network's own targets and decoding; None for the task's usual ones.
    representation: ClassVar[str | None] = None

    name: str
    tasks: tuple[str, ...] = Field(min_length=1)
    height: int = Field(512, ge=32, le=4096, multiple_of=16)
    input: Literal["rgb", "rgbd"] = "rgb"
    classes: int = Field(13, gt=1, lt=255)  # of a semantic head
    class_names: tuple[str, ...] = ()  # where they are not Stanford2D3D's

    @model_validator(mode="before")
    @classmethod
    def _count_classes(cls, values: Any) -> Any:
        names = values.get("class_names") if isinstance(values, dict) else None
        return {"classes": len(names)} | values if names and isinstance(names, list | tuple) else values

    @model_validator(mode="after")
    def _each_class_is_named(self) -> Self:
        if self.class_names and len(self.class_names) != self.classes:
            raise ValueError(f"there are {self.classes} classes, but {len(self.class_names)} class_names")
        return self

    @abstractmethod
    def build(self) -> "Network":
        """The network with fresh weights."""

    def modules_used(self) -> list[str]:
        """The modules that these settings pick by name. A result is stale when they, or what they import, change."""
        return [type(self).__module__]

    def describe(self) -> str:
        """A few words for a table's row."""
        return f"{self.height}×{2 * self.height}"

    @property
    def input_channels(self) -> int:
        return len(self.input)


class Pretrainable(nn.Module):
    """A part that can start from published weights."""

    def load_pretrained(self) -> None:
        raise NotImplementedError


class Network(nn.Module):
    """Maps (B, C, H, 2H), RGB in [0, 1], to a dict of float32 tensors."""

    seen: Seen | None = None  # what it was trained on, if that is known

    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.config = config

    def check_input(self, x: Tensor) -> None:
        expected = (self.config.input_channels, self.config.height, 2 * self.config.height)
        if x.shape[1:] != expected:
            raise HohonetError(f"this model takes batches of shape {expected}, not {tuple(x.shape[1:])}")

    def load_pretrained(self) -> None:
        for part in self.modules():
            if isinstance(part, Pretrainable):
                part.load_pretrained()


def parse_architecture(values: dict[str, Any], where: str = "model") -> Architecture:
    if "name" not in values:
        raise HohonetError(f"{where}.name is missing; use one of {', '.join(plugins.names(ARCHITECTURES))}")
    module = plugins.module_name(ARCHITECTURES, str(values["name"]), f"{where}.name")
    return plugins.subclass_in(module, Architecture).parse(values, where)
