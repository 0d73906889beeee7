"""What every method provides: settings that describe it, and a module built from them that records what it saw."""

import base64
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator
from torch import Tensor, nn

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.settings import Settings

MARK_BYTES = 28

ARCHITECTURES = "hohonet.architectures"


@dataclass(frozen=True)
class Seen:
    """`hohonet.training.seeing` makes one, and `hohonet.training.evaluator` looks for test data in it."""

    pictures: frozenset[bytes] = frozenset()  # a mark of MARK_BYTES for each, made from its look
    houses: frozenset[str] = frozenset()  # only those of published datasets, whose names mean the same everywhere
    real: bool = False  # whether any of it was not synthetic
    complete: bool = True  # false if a training went on from weights that had no record

    @property
    def is_synthetic(self) -> bool:
        """Whether the weights are known to come from no dataset that has terms of use."""
        return self.complete and not self.real

    def __or__(self, other: "Seen") -> "Seen":
        pictures, houses = self.pictures | other.pictures, self.houses | other.houses
        return Seen(pictures, houses, self.real or other.real, self.complete and other.complete)

    def to_json(self) -> dict[str, Any]:
        """Sorted, since equal trainings must give equal files."""
        pictures = base64.b64encode(b"".join(sorted(self.pictures))).decode()
        return {"pictures": pictures, "houses": sorted(self.houses), "real": self.real, "complete": self.complete}

    @classmethod
    def from_json(cls, values: Any) -> "Seen":
        """Raises `ValueError` if they are damaged."""
        match values:
            case {"pictures": str(text), "houses": list(houses), "real": bool(real), "complete": bool(complete)}:
                marks = base64.b64decode(text, validate=True)
                if len(marks) % MARK_BYTES == 0:
                    pictures = (marks[start : start + MARK_BYTES] for start in range(0, len(marks), MARK_BYTES))
                    return cls(frozenset(pictures), frozenset(map(str, houses)), real, complete)
        raise ValueError("its record of what it was trained on is damaged")


# Stands for weights that have no record, such as the authors'.
UNKNOWN = Seen(complete=False)


class Architecture(Settings):
    """Everything needed to build a network again. A checkpoint stores it."""

    title: ClassVar[str] = ""  # as its paper writes it
    # A baseline is fitted in closed form and sees no picture: it has no recipe, seeds, GPU or speed.
    is_baseline: ClassVar[bool] = False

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

    def own_module(self, part: str) -> str | None:
        """The `objective` or `decoding` in this method's folder, if it has its own."""
        folder, _, file = type(self).__module__.rpartition(".")
        return plugins.part_of(folder, part) if file == "network" else None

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
    return plugins.subclass_in(plugins.part_of(module, "network") or module, Architecture).parse(values, where)
