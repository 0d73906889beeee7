"""Pairs of panoramas in one room: rebuilt from a cache's layouts, or read from PSMNet's official files.

`x`, `y` and `angle` are the pose of b in a's frame. `joint` is the outline of both visible layouts, flat, in a's frame.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from hohonet.data.cache import layout_of, pose_of
from hohonet.data.source import Source, SourceFile
from hohonet.errors import HohonetError
from hohonet.geometry.overlap import covisibility, joint_floors
from hohonet.geometry.polygons import outer_ring
from hohonet.geometry.pose import Pose
from hohonet.parallel import run_jobs

SCHEMA = pa.schema(
    dict.fromkeys(["home", "pano_a", "pano_b", "id_a", "id_b", "split"], pa.string())
    | dict.fromkeys(["covisibility", "overlap", "x", "y", "angle"], pa.float64())
    | {"joint": pa.list_(pa.float64()), "official": pa.bool_()}
)
OFFICIAL_NAME = re.compile(r"home_(\d+)_(floor_.+)_(floor_.+)\.json")
# Views that only touch overlap by a rounding error.
MIN_OVERLAP = 1e-6
# Below this, starting workers costs more than it saves.
PAIRS_WORTH_WORKERS = 10_000

Row = Mapping[str, Any]


def pair_tables(source: Source, index: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`pairs`, and `pairs_absent`: the official files that name a panorama which is not in the cache.

    A split that has official pairs gets no others. The remaining splits get rebuilt ones.
    """
    official, absent = official_pairs(source, index)
    rebuilt = rebuild_pairs(index[~index["split"].isin(official["split"].unique().to_pylist())])
    pairs = pa.concat_tables([official, rebuilt]).to_pandas()
    return {"pairs": pairs, "pairs_absent": pd.DataFrame({"file": absent}, dtype="string")}


def rebuild_pairs(index: pd.DataFrame, workers: int | None = None) -> pa.Table:
    """One row for every two panoramas of a room whose visible layouts overlap."""
    rooms: dict[tuple[str, str], list[Row]] = {}
    for row in index[index["has_layout"] & index["pose"].notna()].to_dict("records"):
        rooms.setdefault((row["house"], row["room"]), []).append(row)
    homes: dict[str, list[list[Row]]] = {}
    for (house, _), rows in rooms.items():
        if len(rows) > 1:
            homes.setdefault(house, []).append(rows)
    if sum(math.comb(len(rows), 2) for rows in rooms.values()) < PAIRS_WORTH_WORKERS:
        workers = 1
    tables = run_jobs(_home_pairs, list(homes.values()), "Pairing panoramas", workers)
    return pa.concat_tables([SCHEMA.empty_table(), *tables])


def official_pairs(source: Source, index: pd.DataFrame) -> tuple[pa.Table, list[str]]:
    """PSMNet's `home_<id>_<anchor>_<other>.json` files in our frame, and the names of those that lack a panorama."""
    panoramas = {row["id"].lower(): row for row in index[["id", "house", "split", "camera_height"]].to_dict("records")}
    files = {file.name.rpartition("/")[2].lower(): file for file in source.files}
    pairs, absent = [], []
    for name, file in files.items():
        if match := OFFICIAL_NAME.fullmatch(name):
            a, b = (panoramas.get(f"{match[1].zfill(4)}/{stem}") for stem in match.group(2, 3))
            if a and b:
                pairs.append(_official_pair(file, a, b))
            else:
                absent.append(file.name)
    return pa.Table.from_pylist(pairs, SCHEMA), absent


def _home_pairs(rooms: Sequence[Sequence[Row]]) -> pa.Table:
    return pa.Table.from_pylist([pair for rows in rooms for pair in _room_pairs(rows)], SCHEMA)


def _room_pairs(rows: Sequence[Row]) -> list[Row]:
    layouts = [layout for row in rows if (layout := layout_of(row))]
    poses = [pose for row in rows if (pose := pose_of(row))]
    from_plan = [pose.inverse() for pose in poses]
    shared = covisibility(layouts, poses)
    first, second = np.triu_indices(len(rows), 1)
    overlap, unions = joint_floors(layouts, poses, first, second)
    outlines = shapely.get_exterior_ring(unions)
    pairs: list[Row] = []
    for pair in np.flatnonzero(overlap > MIN_OVERLAP):
        a, b = first[pair], second[pair]
        outline = outer_ring(unions[pair]) if outlines[pair] is None else shapely.get_coordinates(outlines[pair])[:-1]
        scores = {"covisibility": shared[a, b], "overlap": overlap[pair], "official": False}
        pairs.append(_pair(rows[a], rows[b], from_plan[a] @ poses[b], from_plan[a].apply(outline)) | scores)
    return pairs


def _official_pair(file: SourceFile, a: Row, b: Row) -> Row:
    fields = file.read_json()
    # The files are in the anchor's camera heights, with x pointing left.
    to_metres = np.array([-1, 1]) * a["camera_height"]
    try:
        x, y = np.reshape(fields["pano2_coordinates_relative_to_pano1"], 2) * to_metres
        angle = math.remainder(-math.radians(fields["pano2_rotation_relative_to_pano1"]), math.tau)
        joint = np.reshape(fields["joint_visible_layout"], (-1, 2)) * to_metres
        scores = {"covisibility": float(fields["covisibility_score"]), "overlap": float(fields["spatial_overlap"])}
        if not np.isfinite([x, y, angle, joint.sum(), *scores.values()]).all():
            raise ValueError("a number is not finite")
        if not shapely.is_valid(outline := shapely.Polygon(joint)):
            joint = outer_ring(outline)
        if len(joint) < 3:
            raise ValueError("its joint layout has no area")
    except (KeyError, TypeError, ValueError) as error:
        raise HohonetError(f"{file} is not a PSMNet pair file ({error!r}); download it again or remove it") from None
    return _pair(a, b, Pose(x, y, angle), joint) | scores | {"official": True}


def _pair(a: Row, b: Row, pose: Pose, joint: np.ndarray) -> dict[str, Any]:
    names = {
        "pano_a": a["id"].rpartition("/")[2],
        "pano_b": b["id"].rpartition("/")[2],
        "id_a": a["id"],
        "id_b": b["id"],
    }
    return names | vars(pose) | {"home": a["house"], "split": a["split"], "joint": joint.ravel()}
