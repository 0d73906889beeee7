# ruff: noqa: F811
import hashlib
import json

import pytest

from download_rig import SECRET, noise, rig  # noqa: F401
from hohonet.errors import HohonetError
from hohonet_pipeline.sources.fetch import download_size, fetch
from hohonet_pipeline.sources.location import open_source
from loopback import zipped

PARTITION = {"train": ["0000", "0003", "0010", "0011"], "val": ["0001"], "test": ["0002"]}
HOMES = sorted(home for homes in PARTITION.values() for home in homes)
SECOND_PAGE = f"/replication?$next=3&access_token={SECRET}"
PICTURE = "panos/floor_01_partial_room_02_pano_{}.jpg"


def link(rig, name, content):
    rig.store.files[path := f"/{name}?signature={SECRET}"] = content
    return {"image_path": rig.store.url + path, "checksum": hashlib.md5(content).hexdigest()}


def record(rig, home):
    panoramas = {f"pano_{n}": link(rig, f"{home}/{n}.jpg", noise([int(home), n])) | {"scale": 0.4} for n in (1, 2)}
    return {
        "home_id": home,
        "@odata.id": f"{rig.api.url}/{SECRET}",
        "merger": {"floor_01": {"complete_room_01": {"partial_room_02": panoramas}}},
        "redraw": {},
        "scale_meters_per_coordinate": {"floor_01": None},
        "floorplan_to_redraw_transformation": {"floor_01": link(rig, f"{home}/plan.png", b"plan")},
    }


def serve(rig, records, link_first=False):
    page = {"value": records[:3], "@odata.nextLink": rig.api.url + SECOND_PAGE}
    rig.api.files["/replication"] = json.dumps(page, sort_keys=link_first).encode()
    rig.api.files[SECOND_PAGE] = json.dumps({"value": records[3:]}).encode()


def homes_in(files):
    return sorted(name[:4] for name in files if name.endswith("zind_data.json"))


@pytest.fixture
def bridge(rig):
    rig.publish("zind", {"zind_partition.json": json.dumps(PARTITION).encode()})
    for split, homes in zip(("train", "valid", "test"), PARTITION.values(), strict=True):
        pairs = {f"{split}/home_{home}_floor_01_a_floor_01_b.json": noise(2) for home in homes}
        rig.public.files[f"/psmnet/{split}.zip"] = zipped(pairs)
    serve(rig, [record(rig, home) for home in HOMES])
    rig.env(ZIND_SERVER_TOKEN=SECRET)
    rig.set("zind: {download: true, accept_terms: true}")


@pytest.mark.usefixtures("bridge")
@pytest.mark.parametrize("link_first", [False, True])
def test_every_page_picture_and_pair_survives_every_fault_and_comes_once(rig, link_first):
    serve(rig, [record(rig, home) for home in HOMES], link_first)
    for server in rig.servers:
        server.misbehave()
    assert download_size(rig.workspace, "zind") == pytest.approx(40e9, rel=0.01)
    files = rig.fetch("zind")
    assert homes_in(files) == HOMES
    assert all(files[f"{home}/{PICTURE.format(n)}"] == noise([int(home), n]) for home in HOMES for n in (1, 2))
    assert sum("/home_" in name for name in files) == len(HOMES)
    saved = json.loads(files["0011/zind_data.json"])["merger"]["floor_01"]["complete_room_01"]["partial_room_02"]
    assert (saved["pano_2"]["image_path"], saved["pano_2"]["scale"]) == (PICTURE.format(2), 0.4)
    assert rig.offered_to_git() == []
    assert not any(rig.api.faults.values())
    assert not any(request.authorization or "plan" in request.path for request in rig.store.requests)

    before = rig.requests()
    rig.env()
    assert rig.fetch("zind") == files
    assert (rig.requests(), download_size(rig.workspace, "zind")) == (before, 0)


@pytest.mark.usefixtures("bridge")
def test_pages_that_are_linked_by_a_header_are_followed_until_one_is_empty(rig):
    records, paths = [record(rig, home) for home in HOMES], ["/replication", SECOND_PAGE, "/empty", "/later"]
    for path, following, homes in zip(paths, paths[1:], (records[:3], records[3:], []), strict=False):
        rig.api.files[path] = json.dumps({"value": homes}).encode()
        rig.api.headers[path] = {"Link": f'<{rig.api.url}{following}>; rel="next"'}
    assert homes_in(rig.fetch("zind")) == HOMES
    assert [request.path for request in rig.api.requests] == paths[:3]


@pytest.mark.usefixtures("bridge")
def test_an_index_that_stops_short_is_not_taken_for_the_whole_dataset(rig):
    serve(rig, [record(rig, home) for home in HOMES[:4]])
    with pytest.raises(HohonetError, match="lacks 2 of the homes that are wanted, such as 0010"):
        rig.fetch("zind")
    serve(rig, [record(rig, home) for home in HOMES])
    assert homes_in(rig.fetch("zind")) == HOMES
    assert len(rig.store.requests) == 12


@pytest.mark.usefixtures("bridge")
def test_a_share_covers_every_split_and_grows_without_repeats(rig):
    rig.set("zind: {download: true, accept_terms: true, share: 0.3}")
    files = rig.fetch("zind")
    assert homes_in(files) == ["0000", "0001", "0002", "0003"]
    assert sum("/home_" in name for name in files) == 4
    assert len(rig.store.requests) == 8
    rig.set("zind: {download: true, accept_terms: true}")
    assert homes_in(rig.fetch("zind")) == HOMES
    assert len(rig.store.requests) == 12
    rig.set("zind: {download: true, accept_terms: true, houses: [0010], official_pairs: false}")
    assert len(rig.fetch("zind")) == 4


@pytest.mark.usefixtures("bridge")
def test_a_lost_picture_is_named_and_is_all_that_the_next_run_fetches(rig):
    rig.store.faults[f"/0003/1.jpg?signature={SECRET}"] = ["corrupt"] * 3
    with pytest.raises(HohonetError, match=rf"0003/{PICTURE.format(1)} arrived damaged") as error:
        rig.fetch("zind")
    assert SECRET not in str(error.value)
    rig.store.requests.clear()
    assert homes_in(rig.fetch("zind")) == HOMES
    assert len(rig.store.requests) == 1


@pytest.mark.usefixtures("bridge")
def test_the_token_does_not_follow_a_link_to_another_host(rig):
    rig.api.files["/replication"] = json.dumps(
        {"value": [record(rig, "0000")], "@odata.nextLink": f"{rig.store.url}/next"}
    ).encode()
    rig.store.files["/next"] = json.dumps({"value": [record(rig, home) for home in HOMES[1:]]}).encode()
    assert homes_in(rig.fetch("zind")) == HOMES
    assert not any(request.authorization for request in rig.store.requests)


@pytest.mark.usefixtures("bridge")
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"<html>Sign in</html>", "it is not JSON"),
        (b'{"success": false}', "lists no home"),
        (b'{"value": [{"home_id": "0000"}]}', "lacks ZInD's fields"),
        (b'{"value": [{"home_id": "../0000"}]}', "cannot be a file's"),
    ],
)
def test_an_index_of_another_form_is_explained(rig, reply, message):
    rig.api.files["/replication"] = reply
    with pytest.raises(HohonetError, match=message):
        rig.fetch("zind")


@pytest.mark.usefixtures("bridge")
@pytest.mark.parametrize(("token", "message"), [("", "Set ZIND_SERVER_TOKEN"), (f"x{SECRET}", "401 .* Check ZIND_SER")])
def test_a_missing_or_refused_token_says_what_to_do(rig, token, message):
    rig.env(ZIND_SERVER_TOKEN=token)
    with pytest.raises(HohonetError, match=message) as error:
        rig.fetch("zind")
    assert SECRET not in str(error.value)


@pytest.mark.usefixtures("bridge")
def test_a_copy_gets_the_pair_files_only_when_asked(rig, tmp_path):
    (tmp_path / "copy").mkdir()
    (tmp_path / "zind_partition.json").write_text("{}")
    rig.set("zind: ../copy")
    assert rig.fetch("zind") == {"zind_partition.json": b"{}"}
    assert rig.requests() == 0
    rig.set("zind: {path: ../copy, official_pairs: true}")
    assert len(rig.fetch("zind")) == 1 + len(HOMES)
    assert not list((tmp_path / "copy").iterdir())


@pytest.mark.usefixtures("bridge")
def test_the_real_home_arrives_as_zillow_saved_it(rig, reference):
    folder = reference / "data/zind/homes/0000"
    original = json.loads((folder / "zind_data.json").read_bytes())
    home = json.loads(json.dumps(original)) | {"home_id": "0000"}
    for parts in home["merger"]["floor_01"].values():
        for panorama in (panorama for part in parts.values() for panorama in part.values()):
            name = panorama["image_path"]
            panorama["image_path"] = link(rig, name, (folder / name).read_bytes())["image_path"]
    serve(rig, [home])
    rig.set("zind: {download: true, accept_terms: true, houses: [0000]}")
    files = rig.fetch("zind")
    assert json.loads(files["0000/zind_data.json"]) == original
    assert sum(name.endswith(".jpg") for name in files) == 32


def test_the_real_copy_needs_no_network(rig, reference):
    rig.set(f"zind: {reference}/data/zind/homes")
    fetch(rig.workspace, "zind")
    assert open_source(rig.workspace, "zind").find("zind_partition.json")
    assert rig.requests() == 0
