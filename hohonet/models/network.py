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

ARCHITECTURES, OWN_ARCHITECTURES = "hohonet.architectures", f"{plugins.OWN}.architectures"


@dataclass(frozen=True)
class Seen:
    """What a network was trained on. The evaluator looks in it for the panoramas that it scores."""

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
    """A method's settings: all that is needed to build its network again. A checkpoint stores them.

    A method is one file, or one folder with `network.py` and perhaps `objective.py`, `decoding.py` and `released.py`.
    It defines one subclass of this. The subclass of `Objective`, of a task's decoder or of `Released` that it defines,
    if any, is its own loss, decoding or reader of its authors' files.
    """

    # A subclass may build another network, so it inherits neither `title` nor `is_compilable`.
    title: ClassVar[str] = ""  # as its paper writes it; by default the class's name without `Config`
    # A baseline's network is a `Baseline`, which is fitted in closed form: it has no recipe, seeds, GPU or speed.
    is_baseline: ClassVar[bool] = False
    # Whether OpenVINO, int8 and CUDA graphs may run it. Not if its forward pass works out angles or resamples,
    # which a lower precision would shift and a CUDA graph cannot record. Tuned torch runs any network.
    is_compilable: ClassVar[bool] = False

    name: str
    tasks: tuple[str, ...] = Field(min_length=1)
    height: int = Field(512, ge=32, le=4096, multiple_of=16)
    input: Literal["rgb", "rgbd"] = "rgb"
    classes: int = Field(13, gt=1, lt=255)  # of a semantic head
    class_names: tuple[str, ...] = ()  # where they are not Stanford2D3D's

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.title = vars(cls).get("title", cls.__name__.removesuffix("Config"))
        cls.is_compilable = vars(cls).get("is_compilable", False)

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

    def own_module(self, part: str, base: type) -> str | None:
        """The module with this method's own subclass of `base`: `part` in its folder, or else its network's file.

        A method that has none takes that of the method whose settings it extends. `part` is not imported.
        """
        for module in (kind.__module__ for kind in type(self).__mro__ if issubclass(kind, Architecture)):
            if module.startswith((f"{ARCHITECTURES}.", f"{OWN_ARCHITECTURES}.")):
                if found := plugins.part_of(".".join(module.split(".")[:3]), part):
                    return found
                if plugins.subclasses_in(module, base):
                    return module
        return None

    def describe(self) -> str:
        """A few words for a table's row."""
        return f"{self.height}×{2 * self.height}"

    @property
    def input_channels(self) -> int:
        """3 for RGB, and 4 for RGB-D."""
        return len(self.input)


class Pretrainable(nn.Module):
    """A part that can start from published weights."""

    def load_pretrained(self) -> None:
        """Replace its fresh weights with the published ones."""
        raise NotImplementedError


class Network(nn.Module):
    """Maps (B, C, H, 2H), RGB in [0, 1] and for RGB-D a channel of depth, to a dict of float32 tensors.

    The tasks' own losses and decoding read `depth` (B, 1, H, 2H) in metres, the logits `semantic` (B, classes, H, 2H),
    and for a layout `boundary` (B, 2, 2H) in radians with the logits `corner` (B, 1, 2H).
    """

    seen: Seen | None = None  # what it was trained on, if that is known

    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.config = config

    def check_input(self, x: Tensor) -> None:
        """Refuse a batch that is not (B, C, H, 2H) at this network's height."""
        expected = (self.config.input_channels, self.config.height, 2 * self.config.height)
        if x.shape[1:] != expected:
            raise HohonetError(f"this model takes batches of shape {expected}, not {tuple(x.shape[1:])}")

    def load_pretrained(self) -> None:
        """Give each `Pretrainable` part its published weights."""
        for part in self.modules():
            if isinstance(part, Pretrainable):
                part.load_pretrained()


def parse_architecture(values: dict[str, Any], where: str = "model") -> Architecture:
    """The checked settings of the method that `values["name"]` picks. An error calls them `where`."""
    if "name" not in values:
        raise HohonetError(f"{where}.name is missing; use one of {', '.join(plugins.names(ARCHITECTURES))}")
    return architecture_class(str(values["name"]), f"{where}.name").parse(values, where)


def architecture_class(name: str, where: str = "model.name") -> type[Architecture]:
    """The class of the named method's settings."""
    module = plugins.module_name(ARCHITECTURES, name, where)
    if not plugins.subclasses_in(module, Architecture):
        module = plugins.part_of(module, "network") or module
    kind = plugins.subclass_in(module, Architecture)
    if isinstance(getattr(kind, "objective", None), str):  # it would be passed over, and another loss trained
        raise HohonetError(f"{module} names its loss by `objective`; define that Objective in this method's own file")
    return kind
