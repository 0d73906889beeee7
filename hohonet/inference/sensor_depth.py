"""Finding and reading the depth that goes with each picture, for RGB-D models."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hohonet.data.depth_files import read_depth
from hohonet.data.gpano import Window
from hohonet.data.source import SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.pixels import check_panorama

SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".exr")
DEPTH_ENDINGS = tuple(f".depth{suffix}" for suffix in SUFFIXES)


@dataclass(frozen=True)
class SensorDepth:
    """`source` is one picture's depth file, or a folder of them; by default they lie beside the pictures."""

    source: Path | None = None
    units_per_metre: float = 1000

    def __post_init__(self) -> None:
        if self.source and not self.source.exists():
            raise HohonetError(f"there is no depth file or folder at {self.source}")
        if not 0 < self.units_per_metre < np.inf:
            raise HohonetError(f"the depth's units per metre must be a positive number, not {self.units_per_metre:g}")

    def check_count(self, pictures: int) -> None:
        if pictures > 1 and self.source and self.source.is_file():
            raise HohonetError(f"{self.source} is the depth of one picture, but there are {pictures}; name a folder")

    def find(self, picture: Path) -> Path | None:
        if self.source and self.source.is_file():
            return self.source
        folder = self.source or picture.parent
        infixes = (".depth",) if folder.resolve() == picture.parent.resolve() else (".depth", "")
        endings = (case(infix + suffix) for infix in infixes for suffix in SUFFIXES for case in (str, str.upper))
        # Unlike `Path.is_file`, this takes a name that is too long for one that is absent.
        return next(filter(os.path.isfile, (folder / (picture.stem + ending) for ending in endings)), None)

    def read(self, picture: Path, window: Window) -> np.ndarray:
        """Metres, in the shape of the picture or of its whole sphere."""
        if (path := self.find(picture)) is None:
            place = f"in {self.source}" if self.source else "beside it, or a file or folder named by --depth"
            raise HohonetError(f"this model takes RGB-D, so {picture} needs {picture.stem}.depth.png {place}")
        depth = read_depth(SourceFile.at(path), self.units_per_metre)
        return depth if window.has_shape(depth.shape[1], len(depth)) else check_panorama(depth, path)
