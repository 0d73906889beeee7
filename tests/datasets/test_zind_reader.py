import json
import shutil
from itertools import combinations

import pytest
import shapely

from hohonet.data.checks import layout_agreement, turns_of
from sources import load, scan, synthetic


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(synthetic("zind"), tmp_path / "source")


def summary(folder):
    return [(r.id, r.split, r.pose, r.layout.floor.tolist(), r.layout.height) for r in load("zind", folder)]


def test_files_saved_by_windows_or_with_numbers_as_text(source):
    before = summary(source)
    for path in source.glob("**/zind_*.json"):
        text = json.dumps(json.loads(path.read_text(), parse_float=str), indent=1)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert summary(source) == before
    assert {split for _, split, *_ in before} == {"train", "val", "test"}


def test_damage_is_named_and_spares_the_other_homes(source):
    (source / "0000/zind_data.json").write_text("{")
    picture = source / f"{scan('zind', source)[0][0].id.replace('/', '/panos/')}.jpg"
    picture.unlink()
    samples, rejects = scan("zind", source)
    causes = [reject.cause for reject in rejects if not reject.by_rule]
    assert "0000/zind_data.json is not valid JSON" in causes[0]
    assert causes[-1] == f"panos/{picture.name} is missing"
    assert len(samples) == 5


def test_a_home_without_a_scale_says_so(source):
    path = source / "0000/zind_data.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"scale_meters_per_coordinate": {"floor_01": None}}))
    assert {record.house for record in load("zind", source) if record.layout.scale_assumed} == {"0000"}


def test_the_real_home(reference):
    samples, rejects = scan("zind", reference / "data/zind/homes")
    assert (len(samples), [reject.by_rule for reject in rejects]) == (26, [True] * 6)
    records = [sample.load(128) for sample in samples]
    partition = json.loads((reference / "data/zind/zind_partition.json").read_text())
    assert all("0000" in partition[record.split] and 1.3 < record.layout.camera_height < 1.6 for record in records)
    scores = sum(layout_agreement(record.image, record.layout) for record in records)
    assert abs(turns_of(scores)[scores.argmax()]) < 0.03
    # On the shared plan, a mirrored or misplaced pose would put one room through another.
    floors = [
        (record.room, shapely.make_valid(shapely.Polygon(record.pose.apply(record.layout.floor)))) for record in records
    ]
    shared = [(a == b, first.intersection(second).area) for (a, first), (b, second) in combinations(floors, 2)]
    assert max(area for same_room, area in shared if not same_room) < 0.5
    assert max(area for same_room, area in shared if same_room) > 10
