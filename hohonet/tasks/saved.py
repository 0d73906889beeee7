"""Another method's saved outputs, checked to be in our units, standing in for a network under the same protocols.

A poor method must still be scored. So predictions are doubted only where, read in other usual units, they are good.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from hohonet.data.images import read_values, resize_nearest
from hohonet.data.label_files import read_corners
from hohonet.data.picture_files import NAMES_FILE, Origin, folder_mark, read_origins
from hohonet.data.record import UNLABELLED, Record
from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.layout import CORNER_FILE_HEIGHT, Layout
from hohonet.geometry.sphere import check_panorama
from hohonet.models.network import Architecture, Network
from hohonet.tasks.scorer import SAVED

# No method that follows a room's shape is off by more than this factor in most rooms. 1/512 m is off by 1.95.
WORST_SCALE = 1.7
# Predictions follow their truth if, once scaled, they miss it by under this share of what one constant would.
FOLLOWS = 0.6
PICTURE_HEIGHTS = (128, 256, 320, 384, 400, 448, 480, 500, 540, 600, 640, 720, 768, 1024)
BOUNDARY_COLUMNS = 256
# The mean angle by which a good layout's edges miss the true ones, at most.
GOOD_MISS = np.radians(2.5)

SUFFIXES = {"depth": ".depth.png", "semantic": ".semantic.png", "layout": ".layout.txt"}
DEPTH_PER_METRE = 1000
# No method predicts on fewer rows than this.
FEWEST_ROWS = 16
UUID = re.compile(r"[0-9a-f]{32}")


def doubt_depth(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> str | None:
    """From (prediction, truth) in metres: what is wrong with the predictions' unit, if anything."""
    offsets, follows = [], []
    for predicted, true in pairs:
        if (valid := (predicted > 0) & (true > 0)).any():
            errors, truth = np.log(predicted[valid] / true[valid]), np.log(true[valid])
            offsets.append(np.median(errors))
            follows.append(np.mean(abs(errors - offsets[-1])) < FOLLOWS * np.mean(abs(truth - np.median(truth))))
    if not offsets or np.mean(follows) <= 0.5 or abs(offset := np.median(offsets)) < np.log(WORST_SCALE):
        return None
    return (
        f"they have the shape of the true depth, but {np.exp(offset):.2g} times its size, as if they were in units of "
        f"1/{1000 * np.exp(offset):.0f} m. Save them in millimetres, or score them by the protocol `median` alone"
    )


def doubt_corners(pairs: Sequence[tuple[Layout, Layout]]) -> str | None:
    """From (prediction, truth): the size of picture whose pixels the corners count, if it is not ours."""
    if not pairs:
        return None
    misses = {height: np.median([_miss(*pair, height) for pair in pairs]) for height in PICTURE_HEIGHTS}
    height = min(misses, key=misses.__getitem__)
    if misses[height] >= min(GOOD_MISS, np.median([_miss(*pair, CORNER_FILE_HEIGHT) for pair in pairs]) / 2):
        return None
    return (
        f"their corners fit the true rooms far better as pixels of a picture of about {2 * height}x{height}. "
        f"Scale them to {2 * CORNER_FILE_HEIGHT}x{CORNER_FILE_HEIGHT}"
    )


def _miss(predicted: Layout, true: Layout, height: int) -> float:
    """The mean angle between their ceilings' and floors' edges, if the prediction counts pixels of this height."""
    with suppress(HohonetError):
        if (corners := predicted.to_corners())[:, 0].max() <= 2 * height:
            meant = Layout.from_corners(corners, image_height=height)
            return float(np.mean(abs(meant.boundary(BOUNDARY_COLUMNS) - true.boundary(BOUNDARY_COLUMNS))))
    return np.inf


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
