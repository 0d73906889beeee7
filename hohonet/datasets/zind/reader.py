"""The Zillow Indoor Dataset as its download script saves it: a folder per home, with `zind_data.json` and `panos/`."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import shapely

from hohonet.data.images import read_panorama
from hohonet.data.reader import UNASSIGNED, Reader, Reject, Sample
from hohonet.data.record import Record
from hohonet.data.source import Source, SourceFile
from hohonet.datasets.zind import INFO, PARTITION
from hohonet.datasets.zind.pairs import pair_tables
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.polygons import outer_ring
from hohonet.geometry.pose import Pose

ANNOTATIONS = "zind_data.json"
MEDIAN_CAMERA_HEIGHT = 1.45
# ZInD's x points left.
MIRROR = np.array([-1.0, 1.0])


class ZInD(Reader):
    title = INFO.title
    house_family = "zind"

    def scan(self, source: Source) -> Iterator[Sample | Reject]:
        files = {file.name.lower(): file for file in source.files}
        splits = _read_partition(source)
        for file in source.files:
            if file.path.name.lower() == ANNOTATIONS:
                home = _home_id(file.path.parent.name or Path(source.root).resolve().name)
                try:
                    yield from list(_scan_home(file, files, home, splits.get(home, UNASSIGNED)))
                except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
                    cause = str(error) if isinstance(error, HohonetError) else f"{file} lacks ZInD's fields ({error!r})"
                    yield from _reject_home(file, source, home, cause)

    def tables(self, source: Source, index: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return pair_tables(source, index)


def _home_id(name: object) -> str:
    """The sample tour's folder is `000`; the partition calls it `0000`."""
    return str(name).zfill(4) if str(name).isdigit() else str(name)


def _read_partition(source: Source) -> dict[str, str]:
    file = source.find(PARTITION)
    partition = file.read_json() if file else {}
    if not isinstance(partition, dict) or not all(isinstance(homes, list) for homes in partition.values()):
        raise HohonetError(f"{file} must map train, val and test to lists of homes")
    return {_home_id(home): split.lower() for split, homes in partition.items() for home in homes}


def _reject_home(annotations: SourceFile, source: Source, home: str, cause: str) -> list[Reject]:
    folder = f"{annotations.path.parent / 'panos'}/"
    pictures = [file for file in source.files if file.name.startswith(folder)]
    return [Reject(f"{home}/{file.path.stem}", cause) for file in pictures] or [Reject(home, cause)]


def _scan_home(file: SourceFile, files: dict[str, SourceFile], home: str, split: str) -> Iterator[Sample | Reject]:
    annotations = file.read_json()
    for floor, rooms in annotations["merger"].items():
        metres_per_unit = (annotations.get("scale_meters_per_coordinate") or {}).get(floor)
        for room, parts in rooms.items():
            panoramas = [panorama for part in parts.values() for panorama in part.values()]
            # Without a metric scale, one scale for the room keeps its cameras' poses and layouts consistent.
            typical = float(np.median([float(pano["floor_plan_transformation"]["scale"]) for pano in panoramas] or 1))
            scale = float(metres_per_unit or MEDIAN_CAMERA_HEIGHT / typical)
            for panorama in panoramas:
                name = f"{home}/{PurePosixPath(panorama['image_path']).stem}"
                image = files.get(str(file.path.parent / panorama["image_path"]).lower())
                if not panorama["is_inside"] or not panorama.get("layout_visible"):
                    yield Reject(name, "taken from outside its room, or has no visible layout", by_rule=True)
                elif image is None:
                    yield Reject(name, f"{panorama['image_path']} is missing")
                else:
                    try:
                        layout, pose = _geometry(panorama, scale, assumed=not metres_per_unit)
                    except (ValueError, KeyError, TypeError) as error:
                        yield Reject(name, f"its annotation in {file} is unusable: {error}")
                        continue
                    subsets = (f"standard/{split}",) if panorama["is_primary"] and panorama["is_ceiling_flat"] else ()
                    labels = {"layout": layout, "pose": pose, "subsets": subsets}
                    yield Sample(name, partial(_load, image, (name, home, f"{floor}/{room}", split), labels))


def _geometry(panorama: dict[str, Any], metres_per_unit: float, assumed: bool) -> tuple[Layout, Pose]:
    placement = panorama["floor_plan_transformation"]
    camera_height = float(placement["scale"]) * metres_per_unit
    floor = outer_ring(shapely.Polygon(panorama["layout_visible"]["vertices"])) * MIRROR * camera_height
    x, y = np.array(placement["translation"], dtype=float) * MIRROR * metres_per_unit
    pose = Pose(float(x), float(y), math.remainder(-math.radians(float(placement["rotation"])), math.tau))
    return Layout(floor, float(panorama["ceiling_height"]) * camera_height, camera_height, assumed), pose


def _load(image: SourceFile, names: tuple[str, str, str, str], labels: dict[str, Any], height: int) -> Record:
    return Record(*names, read_panorama(image, height), **labels)
