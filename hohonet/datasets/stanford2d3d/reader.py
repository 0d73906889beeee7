"""Stanford 2D-3D-Semantics as distributed: `area_N/pano/{rgb,depth,semantic}/`, in its tars or unpacked.

The smaller copies that HoHoNet's instructions make are read too. They have no `pano/`, and in `s2d3d_sem` a label map
bears its picture's name and holds class numbers from 1.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from hohonet.data.images import read_image, read_panorama
from hohonet.data.label_files import read_classes, read_depth
from hohonet.data.reader import Reader, Reject, Sample
from hohonet.data.record import CLASSES, UNLABELLED, Record
from hohonet.data.source import Source, SourceFile
from hohonet.datasets.stanford2d3d import INFO, LAYOUT_SPLITS, TEST_AREAS
from hohonet.errors import HohonetError
from hohonet.geometry.sphere import check_panorama

LABEL_TABLE = "semantic_labels.json"
DEPTH_PER_METRE = 512
MODALITIES = ("rgb", "depth", "semantic")

CAMERA = re.compile(r"camera_(?P<uuid>[0-9a-f]{32})_(?P<room>.+?)_frame_equirectangular_domain_", re.IGNORECASE)
PANORAMA = re.compile(
    rf"/area_(?P<area>[1-6][ab]?)/(?P<official>pano/)?(?P<kind>\w+)/{CAMERA.pattern}(?P<ending>\w+)\.png$",
    re.IGNORECASE,
)


class Stanford2D3D(Reader):
    title = INFO.title
    house_family = "stanford"

    def scan(self, source: Source) -> Iterator[Sample | Reject]:
        panoramas: dict[tuple[str, str, str], dict[str, SourceFile]] = defaultdict(dict)
        has_instances = False
        for file in source.files:
            if (match := PANORAMA.search(source.full_name(file))) and (kind := _kind_of(match)):
                files = panoramas[match["area"].lower(), match["uuid"].lower(), match["room"]]
                # Where a copy lies beside the original, the original is read.
                if match["official"] or kind not in files:
                    files[kind] = file
                has_instances |= kind == "semantic" and match["ending"].lower() == kind
        # A copy may hold one kind of label only; then no panorama is damaged for lacking the other.
        expected = {"rgb"}.union(*panoramas.values())
        classes = _read_label_table(source) if has_instances else None
        with_layout = _read_layout_subset(source)
        for (area, uuid, room), files in sorted(panoramas.items()):
            name = f"area_{area}/{uuid}"
            if missing := sorted(expected - files.keys()):
                yield Reject(name, f"its {' and '.join(missing)} picture is missing")
                continue
            folds = {fold: "test" if area[0] in areas else "train" for fold, areas in TEST_AREAS.items()}
            subsets = [f"{fold}/{split}" for fold, split in folds.items()]
            subsets += [f"layout/{LAYOUT_SPLITS[area[0]]}"] if uuid in with_layout else []
            names = (name, f"area_{area}", room, folds["fold1"])
            yield Sample(name, partial(_load, files, classes, names, tuple(subsets)))


def _kind_of(match: re.Match[str]) -> str | None:
    folder, ending = match["kind"].lower(), match["ending"].lower()
    kind = "rgb" if folder == "img" else folder
    return kind if kind in MODALITIES and (ending == kind or (kind, ending) == ("semantic", "rgb")) else None


def _read_label_table(source: Source) -> np.ndarray:
    """The class of each instance that the semantic pictures number."""
    file = source.require(LABEL_TABLE, "It is in assets/ of github.com/alexsax/2D-3D-Semantics.")
    instances = file.read_json()
    if not isinstance(instances, list) or not all(isinstance(instance, str) for instance in instances):
        raise HohonetError(f"{file} must be a list of instance names")
    numbers = {name: number for number, name in enumerate(CLASSES)} | {"<unk>": UNLABELLED}
    names = [instance.split("_")[0].strip().lower() for instance in instances]
    if strangers := sorted(set(names) - numbers.keys()):
        raise HohonetError(f"{file} names a class that Stanford2D3D does not have: '{strangers[0]}'")
    return np.array([numbers[name] for name in names], dtype=np.uint8)


def _read_layout_subset(source: Source) -> set[str]:
    """The panoramas that LayoutNet's lists name. Table 3a uses only these."""
    uuids = set()
    for area in LAYOUT_SPLITS:
        if file := source.find(f"pano_id_area_{area}.txt"):
            listed = {match["uuid"].lower() for match in CAMERA.finditer(file.read_text())}
            if not listed and file.read_text().strip():
                raise HohonetError(f"{file} names no panorama; its lines look like camera_<uuid>_office_1_frame_...")
            uuids |= listed
    return uuids


def _load(
    files: dict[str, SourceFile],
    classes: np.ndarray | None,
    names: tuple[str, str, str, str],
    subsets: tuple[str, ...],
    height: int,
) -> Record:
    return Record(
        *names,
        image=read_panorama(files["rgb"]),
        depth=check_panorama(read_depth(files["depth"], DEPTH_PER_METRE), files["depth"]) if "depth" in files else None,
        semantic=_read_classes(files["semantic"], classes) if "semantic" in files else None,
        subsets=subsets,
    )


def _read_classes(file: SourceFile, classes: np.ndarray | None) -> np.ndarray:
    if classes is None or file.name.lower().endswith("rgb.png"):
        return check_panorama(read_classes(file, 1, len(CLASSES)), file)
    colours = check_panorama(read_image(file), file)
    instance = colours[..., 0].astype(np.int32) << 16 | colours[..., 1].astype(np.int32) << 8 | colours[..., 2]
    # Missing pixels are #0D0D0D, which is past the table's end. Dropping red would make them valid clutter.
    return np.append(classes, np.uint8(UNLABELLED)).take(instance, mode="clip")
