"""Matterport3D: the raw scans, in their zips or unpacked, or the panoramas that UniFuse or BiFuse made from them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from hohonet.data.images import read_panorama
from hohonet.data.label_files import read_depth
from hohonet.data.lists import SPLITS, read_splits
from hohonet.data.reader import UNASSIGNED, Reader, Reject, Sample
from hohonet.data.record import Record
from hohonet.data.source import Source, SourceFile
from hohonet.datasets.matterport3d import INFO
from hohonet.datasets.matterport3d.skybox import Skybox, find_skyboxes, read_skybox
from hohonet.datasets.matterport3d.views import DEPTH_VIEW, UNITS_PER_METRE, Rig, View, read_rigs, register_depth
from hohonet.errors import HohonetError
from hohonet.files import digest
from hohonet.geometry.sphere import check_panorama

ABLATION_TEST_SHARE = 20 / 61
HEADING = re.compile(r"((house|scene|scan|building)s?_?)?(id|name)?s?|train|val|test")

BIFUSE_MISSING = 0.01
CONF = re.compile(r"(undistorted_camera_parameters|(?P<folder>[^/]+))/(?P<house>(?(folder)(?P=folder)|[^/]+))\.conf$")
READY_MADE = {
    "unifuse": re.compile(r"/(?P<house>[^/]+)/pano_(skybox_)?(?P<kind>(?<=x_)color|depth)/(?P<uuid>\w+)\.(jpg|png)$"),
    "bifuse": re.compile(r"/(?P<house>[^/]+)/(?P<uuid>\w+)/(?P<kind>color(?=\.jpg$)|depth(?=\.npy$))"),
}
# Every panorama's cameras wait in memory until its turn, and as objects they would take seven times the room.
PACKED_VIEW = np.dtype([("key", "u1", 2), ("lens", float, (2, 2)), ("axes", float, (3, 3)), ("position", float, 3)])

Pixels = Callable[[int], tuple[np.ndarray, np.ndarray]]  # from a height to colour and depth
Found = dict[tuple[str, str], Pixels | Reject]  # by house and panorama


def official_splits(source: Source) -> dict[str, str]:
    """The split of each listed house, by its name in lower case."""
    return read_splits({split: source.find(f"scenes_{split}.txt") for split in SPLITS}, _house_in, "one house's name")


def ablation_splits(splits: dict[str, str]) -> dict[str, str]:
    """The listed training houses, 41 to 20. The paper's lists were never published, so these are not its houses.

    They are ranked by a hash of the name, so neither the list's order nor what was downloaded can move one.
    """
    houses = sorted((house for house, split in splits.items() if split == "train"), key=digest)
    tested = round(len(houses) * ABLATION_TEST_SHARE)
    return {house: "test" if rank < tested else "train" for rank, house in enumerate(houses)}


def _house_in(line: str) -> str | None:
    house = line.lower()
    return house if re.fullmatch(r"[\w-]+", house) and not HEADING.fullmatch(house) else None


class Matterport3D(Reader):
    """`form` picks one where the source holds several; "auto" takes the one with the most panoramas, raw if tied."""

    title = INFO.title
    house_family = "matterport"
    form: Literal["auto", "raw", "unifuse", "bifuse"] = "auto"

    def scan(self, source: Source) -> Iterator[Sample | Reject]:
        forms = ["raw", *READY_MADE] if self.form == "auto" else [self.form]
        copies = {form: _find_raw(source) if form == "raw" else _find_ready_made(source, form) for form in forms}
        form = max(copies, key=lambda form: (sum(map(callable, copies[form].values())), len(copies[form])))
        notes = () if form == "raw" else (f"colour and depth are ready-made ({form})",)
        splits = official_splits(source)
        ablation = ablation_splits(splits)
        for (house, uuid), found in sorted(copies[form].items()):
            if isinstance(found, Reject):
                yield found
                continue
            names = (f"{house}/{uuid}", house, uuid, splits.get(house.lower(), UNASSIGNED))
            subsets = (f"ablation/{ablation[house.lower()]}",) if house.lower() in ablation else ()
            yield Sample(names[0], partial(_load, found, names, subsets, notes))


def _load(
    pixels: Pixels, names: tuple[str, str, str, str], subsets: tuple[str, ...], notes: tuple[str, ...], height: int
) -> Record:
    return Record(*names, *pixels(height), subsets=subsets, notes=notes)


def _find_raw(source: Source) -> Found:
    skyboxes = find_skyboxes(source)
    depths: dict[str, list[SourceFile]] = defaultdict(list)
    confs = {}
    for file in source.files:
        # `matterport_depth_images` holds views of the same names that still have their lens distortion.
        if (match := DEPTH_VIEW.search(file.name.lower())) and "matterport_depth_images" not in file.name:
            depths[match["uuid"]].append(file)
        elif file.name.endswith(".conf") and (match := CONF.search(source.full_name(file))):
            confs[match["house"]] = file

    found: Found = {}
    unreadable = {}
    for house, conf in confs.items():
        try:
            rigs = read_rigs(conf)
        except HohonetError as error:
            unreadable[house] = str(error)
            continue
        for uuid, rig in rigs.items():
            skybox, views = skyboxes.pop(uuid, None), depths.get(uuid)
            absent = Reject(f"{house}/{uuid}", f"it is in {conf}, and has no {'depth views' if skybox else 'skybox'}")
            found[house, uuid] = partial(_stitch, skybox, _pack(rig), views) if skybox and views else absent
    for uuid, skybox in skyboxes.items():
        house = source.full_name(next(iter(skybox.values()))).split("/")[-3]
        if house in confs and house not in unreadable:
            # The release has a skybox that belongs to no panorama.
            found[house, uuid] = Reject(f"{house}/{uuid}", f"it is not in {confs[house]}", by_rule=uuid not in depths)
        else:
            cause = unreadable.get(house, f"undistorted_camera_parameters/{house}.conf is missing")
            found[house, uuid] = Reject(f"{house}/{uuid}", cause)
    return found


def _pack(rig: Rig) -> np.ndarray:
    return np.array([(key, (v.focal, v.centre), v.axes, v.position) for key, v in rig.items()], PACKED_VIEW)


def _unpack(packed: np.ndarray) -> Rig:
    rig = {}
    for key, lens, axes, position in packed:
        focal, centre = map(tuple, lens.tolist())
        rig[tuple(key.tolist())] = View(focal, centre, axes.copy(), position.copy())
    return rig


def _stitch(skybox: Skybox, packed: np.ndarray, views: list[SourceFile], height: int) -> tuple[np.ndarray, np.ndarray]:
    rig, matches = _unpack(packed), ((DEPTH_VIEW.search(file.name.lower()), file) for file in views)
    depths = {(int(match["camera"]), int(match["stop"])): file for match, file in matches if match}
    if unposed := sorted(depths.keys() - rig.keys()):
        raise HohonetError(f"its .conf file has no pose for {depths[unposed[0]]}")
    return read_skybox(skybox, height), register_depth(rig, depths, height)


def _find_ready_made(source: Source, form: str) -> Found:
    panoramas: dict[tuple[str, str], dict[str, SourceFile]] = defaultdict(dict)
    for file in source.files:
        if match := READY_MADE[form].search(source.full_name(file)):
            panoramas[match["house"], match["uuid"]][match["kind"]] = file
    return {
        key: partial(_read_ready_made, files["color"], files["depth"])
        if len(files) == 2
        else Reject("/".join(key), f"its {'depth' if 'color' in files else 'colour'} is missing")
        for key, files in panoramas.items()
    }


def _read_ready_made(colour: SourceFile, depth: SourceFile, height: int) -> tuple[np.ndarray, np.ndarray]:
    metres = check_panorama(read_depth(depth, UNITS_PER_METRE), depth)
    return read_panorama(colour, height), metres * (metres > np.float32(BIFUSE_MISSING))
