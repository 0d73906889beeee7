"""Another method's saved outputs, standing in for a network so that they are scored under the same protocols."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from hohonet.data.classes import UNLABELLED
from hohonet.data.corner_files import read_corners
from hohonet.data.images import read_values, resize_nearest
from hohonet.data.output_names import Origin, folder_mark, read_origins
from hohonet.data.picture_files import NAMES_FILE
from hohonet.data.record import Record
from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.pixels import check_panorama
from hohonet.models.network import Architecture, Network
from hohonet.tasks.plausible import doubt_corners, doubt_depth
from hohonet.tasks.scorer import SAVED

SUFFIXES = {"depth": ".depth.png", "semantic": ".semantic.png", "layout": ".layout.txt"}
DEPTH_PER_METRE = 1000
# No method predicts on fewer rows than this.
FEWEST_ROWS = 16
UUID = re.compile(r"[0-9a-f]{32}")


class _Unknown(Architecture):
    def build(self) -> Network:
        raise HohonetError("saved predictions have no network")

    def describe(self) -> str:
        return f"saved predictions, scored at {super().describe()}"


@dataclass(frozen=True, eq=False)
class _File:
    file: SourceFile
    name: str  # its path in the folder with no ending, and with no number that `predict` added
    origin: Origin | None  # if `predict` wrote it
    age: int  # higher for what `predict` wrote later

    @property
    def stem(self) -> str:
        return _stem(self.name)

    def distances(self, panorama: str) -> list[float] | None:
        """How far above its picture each of a panorama's folders is, nearest first. None if it is not in them all."""
        written_in = [folder_mark(folder) for folder in self.name.split("/")[-2::-1]]
        above = enumerate([*written_in, *(self.origin.folders if self.origin else ())])
        found = [next((far for far, mark in above if mark == folder_mark(f)), -1) for f in panorama.split("/")[-2::-1]]
        return None if -1 in found else [*found, np.inf]


class SavedPredictions(Network):
    """A folder of `NAME.depth.png` (millimetres), `NAME.semantic.png` (class indices) or `NAME.layout.txt`.

    NAME is the panorama's id, with `/` or `_` between its parts, or anything that holds its 32-digit uuid. It may
    also be the picture's stem alone, as `hohonet predict` names it, whose record tells pictures of one stem apart.
    """

    def __init__(self, folder: Path, task: str | None, height: int, class_names: Sequence[str] = ()) -> None:
        files = Source(folder).files
        if task is None:
            held = [name for name, suffix in SUFFIXES.items() if any(f.name.lower().endswith(suffix) for f in files)]
            if len(held) != 1:
                raise HohonetError(f"{folder} holds predictions of {' and '.join(held) or 'no task'}; name the task")
            task = held[0]
        if task not in SUFFIXES:
            raise HohonetError(f"saved predictions can be of {', '.join(SUFFIXES)}, not of {task}")
        settings = {"name": SAVED, "tasks": [task], "height": height, "class_names": class_names}
        super().__init__(_Unknown.parse(settings, "predictions"))
        self.folder, self.task, self.suffix = folder, task, SUFFIXES[task]
        self.files: dict[str, list[_File]] = defaultdict(list)
        self.by_stem: dict[str, list[_File]] = defaultdict(list)
        self.numbered: dict[str, list[_File]] = defaultdict(list)
        self.namesakes: dict[str, list[str]] = {}
        origins = cache(lambda place: {name: (origin, age) for age, (name, origin) in enumerate(_origins(place))})
        for file in files:
            if file.name.lower().endswith(self.suffix):
                name = file.name[: -len(self.suffix)]
                inside, slash, stem = name.rpartition("/")
                origin, age = origins(Path(file.container).parent).get(stem, (None, 0)) if file.is_loose else (None, 0)
                # Beside the NAME of an output there may be a file of the user's own, with another ending.
                if origin and origin.files is not None and self.suffix not in origin.files:
                    origin = None
                saved = _File(file, inside + slash + ((origin and origin.stem) or stem), origin, age)
                self.by_stem[saved.stem].append(saved)
                self.numbered[_keys(name)[0]].append(saved)
                for key in _keys(saved.name):
                    self.files[key].append(saved)

    def restrict_to(self, ids: Iterable[str]) -> None:
        """Tell it all of a dataset's ids, so that one panorama's prediction is never taken for another's."""
        ids = list(ids)
        # A uuid that several panoramas share, such as their house's, names none of them.
        for uuid, count in Counter(uuid for name in ids for uuid in _keys(name)[1:]).items():
            if count > 1:
                self.files.pop(uuid, None)
        self.namesakes = defaultdict(list)
        for name in ids:
            self.namesakes[_stem(name)].append(name)

    def check_against(self, records: Sequence[Record], protocols: Sequence[str]) -> None:
        """Refuse files that a few panoramas' labels show to be in other units than ours. Our own are never so."""
        foreign = [(saved.file, record) for record in records if not (saved := self._find(record.id)).origin]
        doubt = None
        if self.task == "depth" and set(protocols) != {"median"}:
            doubt = doubt_depth([(self._pixels(file), true.depth) for file, true in foreign if true.depth is not None])
        elif self.task == "layout":
            doubt = doubt_corners([(read_corners(file), true.layout) for file, true in foreign if true.layout])
        if doubt:
            raise HohonetError(f"the predictions in {self.folder} are implausible: {doubt}")

    def read(self, name: str, protocol: str) -> np.ndarray | Layout:
        if protocol.startswith(("pitch", "roll")):
            raise HohonetError(f"{protocol} turns the camera, which needs the network and not its saved predictions")
        file = self._find(name).file
        return read_corners(file) if self.task == "layout" else self._pixels(file)

    def _find(self, name: str) -> _File:
        (whole, *uuid), stem = _keys(name), _stem(name)
        namesakes, of_stem = self.namesakes.get(stem, [name]), self.by_stem.get(stem, [])
        in_its_folders = [saved for saved in of_stem if saved.origin and _owner(saved, namesakes) == name]
        # A stem that `predict` gave says nothing of the folders, so only those above its picture decide.
        named = [saved for saved in self.files.get(whole, ()) if not (saved.origin and saved.stem == stem)]
        by_uuid = self.files.get(uuid[0], []) if uuid else []
        by_stem_alone = [saved for saved in of_stem if len(namesakes) == 1 and "/" not in saved.name]
        as_numbered = [s for s in self.numbered.get(whole, ()) if s.stem != stem and s.stem not in self.namesakes]
        found = in_its_folders + named or by_uuid or by_stem_alone or as_numbered
        match _latest(found):
            case [saved]:
                return saved
            case [first, second, *_]:
                raise HohonetError(
                    f"{first.file} and {second.file} in {self.folder} are both predictions for {name}; "
                    "remove the wrong one, or predict into an empty folder"
                )
        raise HohonetError(f"{self.folder} has no {name}{self.suffix}; every panorama that is scored needs one")

    def _pixels(self, file: SourceFile) -> np.ndarray:
        stored = check_panorama(read_values(file), file)
        if len(stored) < min(FEWEST_ROWS, self.config.height):
            raise HohonetError(f"{file} is {stored.shape[1]}x{len(stored)}, which is too small to be a prediction")
        values = resize_nearest(stored, self.config.height)
        if self.task == "depth":
            if values.ndim != 2 or values.dtype.itemsize < 2 or values.dtype.kind == "f":
                raise HohonetError(f"{file} must be a 16-bit grey picture of millimetres")
            if not values.any():
                raise HohonetError(f"{file} is 0 everywhere, so it predicts nothing")
            return values.astype(np.float32) / DEPTH_PER_METRE
        if values.ndim != 2 or ((values >= self.config.classes) & (values != UNLABELLED)).any():
            raise HohonetError(
                f"{file} must have one channel, of class indices from 0 to {self.config.classes - 1}, or {UNLABELLED}"
            )
        if (values == UNLABELLED).all():
            raise HohonetError(f"{file} is {UNLABELLED} everywhere, so it predicts nothing")
        return _spread(values.astype(np.uint8))


def _origins(folder: Path) -> Iterable[tuple[str, Origin]]:
    return read_origins(folder / NAMES_FILE.format(command="predict")).items()


def _owner(saved: _File, panoramas: Sequence[str]) -> str | None:
    """Of panoramas with one stem, the one whose folders are nearest above the file's picture."""
    ranked = [(distances, name) for name in panoramas if (distances := saved.distances(name))]
    return min(ranked)[1] if ranked else None


def _latest(found: Sequence[_File]) -> list[_File]:
    """Without those that `predict` wrote a later one beside, since it would not or could not replace them."""

    def is_replaced(old: _File, new: _File) -> bool:
        if old is new or old.file.path.parent != new.file.path.parent or not (new.origin and new.origin.stem):
            return False
        if not (old.origin and old.origin.stem):
            return old.name.lower() == new.name.lower()
        return old.age < new.age and old.origin.is_same_picture(new.origin)

    return [old for old in found if not any(is_replaced(old, new) for new in found)]


def _spread(classes: np.ndarray) -> np.ndarray:
    """Where no class is given, the nearest that is. Leaving such pixels out would reward a method for skipping them."""
    if not (missing := classes == UNLABELLED).any():
        return classes
    _, nearest = cv2.distanceTransformWithLabels(
        missing.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return classes[~missing][nearest - 1]


def _stem(name: str) -> str:
    return name.rpartition("/")[2].lower()


def _keys(name: str) -> list[str]:
    """The whole name, and then its uuid."""
    whole = name.lower().replace("/", "_")
    return list(dict.fromkeys([whole, *UUID.findall(whole)[:1]]))
