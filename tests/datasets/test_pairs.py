import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

from geometry.rooms import BOX, HIDDEN_WING, seen_from
from hohonet.data import cache
from hohonet.data.prepare import prepare
from hohonet.data.record import Record
from hohonet.data.source import Source
from hohonet.datasets.zind.pairs import SCHEMA, pair_tables
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.polygons import edge_facings, off_axis
from hohonet.geometry.pose import Pose

A, B = Pose(-0.5, 0, 1), Pose(3, 3.2, -2)
OFFICIAL = {
    "pano2_rotation_relative_to_pano1": 270,
    "pano2_coordinates_relative_to_pano1": [[1, 2]],
    "joint_visible_layout": [[2, 3], [2, -1], [-1, -1], [-1, 3]],
    "covisibility_score": 0.75,
    "spatial_overlap": 0.5,
}


def index_of(*panoramas):
    rows = [
        cache.index_row(Record(name, name[:4], room, split, None, layout=layout, pose=pose), "zind", "", 0)
        for name, room, split, layout, pose in panoramas
    ]
    return pa.Table.from_pylist(rows, cache.SCHEMA).to_pandas()


def home(number, split):
    return [
        (f"{number}/floor_{name}", "hall", split, seen_from(HIDDEN_WING, at), at) for name, at in (("a", A), ("b", B))
    ]


def joint_of(pair):
    return shapely.Polygon(pair["joint"].reshape(-1, 2))


def test_a_rebuilt_pair_has_the_pose_and_joint_layout_in_the_first_frame(tmp_path):
    pairs = pair_tables(Source(tmp_path), index_of(*home("0001", "val")))["pairs"]
    (pair,) = pairs.to_dict("records")
    assert list(pairs.iloc[0, :6]) == ["0001", "floor_a", "floor_b", "0001/floor_a", "0001/floor_b", "val"]
    assert (pair["x"], pair["y"], pair["angle"]) == pytest.approx(tuple(vars(B.relative_to(A)).values()))
    room = shapely.Polygon(A.inverse().apply(HIDDEN_WING))
    assert joint_of(pair).symmetric_difference(room).area < 1e-3
    seen = sum(seen_from(HIDDEN_WING, camera).polygon.area for camera in (A, B))
    assert pair["overlap"] == pytest.approx(seen / room.area - 1, abs=1e-4)
    assert 0.2 < pair["covisibility"] < 0.8
    assert not pair["official"]


def test_only_overlapping_views_of_one_room_are_paired(tmp_path):
    places = {"a": ("hall", Pose()), "b": ("hall", Pose()), "c": ("hall", Pose(5, 0)), "d": ("den", Pose())}
    index = index_of(*((f"0001/{name}", room, "val", Layout(BOX, 2.7), at) for name, (room, at) in places.items()))
    pairs = pair_tables(Source(tmp_path), index)["pairs"]
    assert pairs[["pano_a", "pano_b", "covisibility", "overlap"]].to_numpy().tolist() == [["a", "b", 1, 1]]
    assert list(pair_tables(Source(tmp_path), index[2:])["pairs"].columns) == SCHEMA.names


def test_official_pairs_replace_the_rebuilt_ones_of_their_split_only(tmp_path):
    with zipfile.ZipFile(tmp_path / "test.zip", "w") as archive:
        for name in ("0002_floor_b_floor_a", "0002_floor_b_floor_gone", "0099_floor_a_floor_b"):
            archive.writestr(f"test/home_{name}.json", json.dumps(OFFICIAL))
    tables = pair_tables(
        Source(tmp_path), index_of(*home("0001", "train"), *home("0002", "test"), *home("0003", "test"))
    )
    official, rebuilt = tables["pairs"].to_dict("records")
    assert (official["id_a"], official["official"]) == ("0002/floor_b", True)
    assert (rebuilt["id_a"], rebuilt["official"]) == ("0001/floor_a", False)
    assert (official["x"], official["y"], official["angle"]) == pytest.approx((-1.6, 3.2, np.pi / 2))
    assert joint_of(official).bounds == pytest.approx((-3.2, -1.6, 1.6, 4.8))
    assert (official["covisibility"], official["overlap"]) == (0.75, 0.5)
    assert len(tables["pairs_absent"]) == 2


@pytest.mark.parametrize(
    "text",
    ["{", "[]", json.dumps(OFFICIAL | {"spatial_overlap": None}), json.dumps(OFFICIAL | {"joint_visible_layout": []})],
)
def test_a_damaged_official_file_is_named(tmp_path, text):
    (tmp_path / "home_0001_floor_a_floor_b.json").write_text(text)
    with pytest.raises(HohonetError, match="home_0001_floor_a_floor_b"):
        pair_tables(Source(tmp_path), index_of(*home("0001", "test")))


def test_zillows_covisibility_scores(reference, tmp_path):
    prepared = prepare("zind", Source(reference / "data/zind"), tmp_path / "cache", [8], workers=1)
    pairs = prepared.table("pairs").to_dict("records")
    ours = {frozenset((pair["pano_a"], pair["pano_b"])): pair["covisibility"] for pair in pairs}
    errors = [
        ours[frozenset(f"{row['floor_id']}_{row[f'room_id{n}']}_{row[f'pano_id{n}']}" for n in "12")]
        - row["covis_score"]
        for row in pd.read_csv(reference / "data/zind/covisibility_0000.csv").to_dict("records")
    ]
    assert len(errors) == 59
    assert np.abs(errors).max() <= 0.025
    assert all(joint_of(pair).is_valid for pair in pairs)
    assert len(prepared.table("pairs_absent")) == 1


def test_a_real_official_pair_lands_in_our_frame(reference):
    (path,) = (reference / "data/zind").glob("home_1050_*.json")
    stems = ("floor_01_partial_room_08_pano_18", "floor_01_partial_room_05_pano_12")
    index = index_of(*((f"1050/{stem}", "hall", "test", Layout(BOX, 2.7), Pose()) for stem in stems))
    (pair,) = pair_tables(Source(path), index)["pairs"].to_dict("records")
    pose, joint, fields = Pose(pair["x"], pair["y"], pair["angle"]), joint_of(pair), json.loads(path.read_text())
    assert shapely.contains_xy(joint, [0, pose.x], [0, pose.y]).all()
    # Each camera's vanishing angle must describe the same longest wall.
    for frame, key in ((Pose(), "vanishing_angle_pano1"), (pose.inverse(), "vanishing_angle_pano2")):
        facing, length = edge_facings(frame.apply(pair["joint"].reshape(-1, 2)))
        assert np.degrees(off_axis(facing[length.argmax()], 0)) == pytest.approx(-fields[key], abs=1e-3)
