# ruff: noqa: F811
import shutil

import pytest

from download_rig import SECRET, noise, rig  # noqa: F401
from hohonet import plugins
from hohonet.datasets import dataset_named, find_info
from hohonet.errors import HohonetError
from hohonet.files import write_bytes
from hohonet_pipeline.sources.fetch import download_size, fetch, missing
from hohonet_pipeline.sources.location import open_source
from loopback import zipped

HOUSES = {"17DRP5sb8fy": "a" * 32, "2azQ1b91cZZ": "b" * 32, "2t7WUuJeko7": "c" * 32}
LABELLED = list(HOUSES)[:2]
DOWNLOAD = "{download: true, accept_terms: true}"


def members(house):
    uuid = HOUSES[house]
    names = {
        "matterport_skybox_images": f"{uuid}_skybox0_sami.jpg",
        "undistorted_depth_images": f"{uuid}_d0_0.png",
        "undistorted_camera_parameters": f"{house}.conf",
        "matterport_mesh": "mesh.obj",
    }
    return {kind: {f"{house}/{kind}/{name}": noise(list(name.encode()))} for kind, name in names.items()}


@pytest.fixture(autouse=True)
def host(rig):
    for house in HOUSES:
        for kind, files in members(house).items():
            rig.store.files[f"/{SECRET}/v1/scans/{house}/{kind}.zip"] = zipped(files)
    rig.env(HOHONET_MATTERPORT_URL=f"{rig.store.url}/{SECRET}/")


@pytest.fixture
def lists(rig):
    splits = zip(("train", "val", "test"), HOUSES, strict=True)
    rig.publish("matterport3d", {f"scenes_{split}.txt": f"{house}\n".encode() for split, house in splits})
    labels = {f"label_data/{house}_{HOUSES[house]}_label.json": b"{}" for house in LABELLED}
    rig.publish("matterport_layout", {"label_data.zip": zipped(labels)})


def asked(rig):
    return [request.path.split("/", 4)[-1] for request in rig.store.requests]


def skyboxes(files):
    return sorted(name.split("/")[-3] for name in files if "skybox" in name)


@pytest.mark.usefixtures("lists")
def test_the_needed_archives_survive_every_fault_and_come_once(rig):
    rig.set(f"matterport3d: {DOWNLOAD}")
    rig.store.misbehave()
    rig.public.misbehave()
    assert download_size(rig.workspace, "matterport3d") == pytest.approx(175e9, rel=0.05)
    files = rig.fetch("matterport3d")
    expected = {
        f"v1/scans/{house}/{name}": content
        for house in HOUSES
        for kind, archive in members(house).items()
        for name, content in archive.items()
        if kind != "matterport_mesh"
    }
    assert {name: content for name, content in files.items() if name.startswith("v1")} == expected
    assert files["scenes_test.txt"] == b"2t7WUuJeko7\n"
    assert rig.offered_to_git() == []
    assert not any(faults for path, faults in rig.store.faults.items() if "mesh" not in path)
    assert not any("mesh" in path for path in asked(rig))

    before = rig.requests()
    rig.env()
    assert rig.fetch("matterport3d") == files
    assert (rig.requests(), download_size(rig.workspace, "matterport3d")) == (before, 0)


@pytest.mark.usefixtures("lists")
def test_some_houses_go_into_a_chosen_folder(rig, tmp_path):
    rig.set("matterport3d: {download: true, accept_terms: true, into: ../disk, houses: [2azq1b91czz]}")
    assert skyboxes(rig.fetch("matterport3d")) == ["2azQ1b91cZZ"]
    assert len(list(tmp_path.glob("disk/v1/scans/*/*.zip"))) == len(rig.store.requests) == 3
    rig.set("matterport3d: {download: true, accept_terms: true, houses: [2azq1b91cz]}")
    with pytest.raises(HohonetError, match="did you mean '2azQ1b91cZZ'"):
        rig.fetch("matterport3d")


def test_nothing_is_asked_for_before_the_terms_and_the_address_are_set(rig):
    rig.set("matterport3d: {download: true}")
    rig.env()
    terms, address = missing(rig.workspace, "matterport3d")
    assert "--accept-terms" in terms
    assert "Set HOHONET_MATTERPORT_URL" in address
    with pytest.raises(HohonetError, match="--accept-terms"):
        rig.fetch("matterport3d")
    assert rig.requests() == 0


@pytest.mark.usefixtures("lists")
def test_an_absent_archive_is_named_and_the_others_are_kept(rig):
    rig.set(f"matterport3d: {DOWNLOAD}")
    rig.store.faults[f"/{SECRET}/v1/scans/2azQ1b91cZZ/undistorted_depth_images.zip"] = [404]
    with pytest.raises(HohonetError, match=r"1 of 9 failed.*\n.*2azQ1b91cZZ/undistorted_depth_images.zip") as error:
        rig.fetch("matterport3d")
    assert SECRET not in str(error.value)
    rig.fetch("matterport3d")
    assert len(rig.store.requests) == 10


@pytest.mark.usefixtures("lists")
def test_layouts_alone_need_only_the_labelled_houses_skyboxes(rig):
    rig.set(f"matterport_layout: {DOWNLOAD}")
    rig.store.misbehave()
    rig.public.misbehave()
    files = rig.fetch("matterport_layout")
    assert skyboxes(files) == LABELLED
    assert sum(name.endswith("_label.json") for name in files) == 2
    assert set(asked(rig)) == {f"{house}/matterport_skybox_images.zip" for house in LABELLED}


@pytest.mark.usefixtures("lists")
def test_both_datasets_share_the_skyboxes_and_the_second_does_not_change_the_first(rig):
    rig.set(f"matterport_layout: {DOWNLOAD}\nmatterport3d: {DOWNLOAD}")
    layouts = rig.fetch("matterport_layout")
    assert skyboxes(layouts) == LABELLED
    rig.fetch("matterport3d")
    assert rig.fetch("matterport_layout") == layouts
    assert len(asked(rig)) == len(set(asked(rig))) == 9


@pytest.mark.usefixtures("lists")
def test_a_copy_lends_its_skyboxes_gets_its_lists_and_stays_as_it_was(rig, tmp_path):
    for house in HOUSES:
        for kind, files in members(house).items():
            write_bytes(tmp_path / f"copy/{house}/{kind}.zip", zipped(files))
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "copy").rglob("*")}
    rig.set(f"matterport3d: ../copy\nmatterport_layout: {{download: true, accept_terms: true, houses: {LABELLED[1]}}}")
    rig.env()
    assert skyboxes(rig.fetch("matterport_layout")) == [LABELLED[1]]
    files = rig.fetch("matterport3d")
    assert "scenes_train.txt" in files
    assert not any("mesh" in name for name in files)
    assert not rig.store.requests
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "copy").rglob("*")} == before


@pytest.mark.usefixtures("lists")
def test_a_ready_made_copy_has_no_skyboxes_to_lend(rig, tmp_path):
    for house, uuid in HOUSES.items():
        write_bytes(tmp_path / f"unifuse/{house}/pano_skybox_color/{uuid}.jpg", b"stitched")
    rig.set(f"matterport3d: ../unifuse\nmatterport_layout: {DOWNLOAD}")
    assert skyboxes(rig.fetch("matterport_layout")) == LABELLED
    assert len(rig.store.requests) == len(LABELLED)


def test_a_changed_list_is_refused(rig, tmp_path):
    (tmp_path / "copy").mkdir()
    rig.set("matterport3d: ../copy")
    rig.public.files |= {f"/{file.path}": b"another\n" for file in dataset_named("matterport3d").public}
    with pytest.raises(HohonetError, match=r"scenes_test\.txt arrived damaged 3 times \(its SHA256 is"):
        rig.fetch("matterport3d")


@pytest.mark.parametrize("dataset", list(filter(find_info, plugins.names("hohonet.datasets"))))
def test_the_real_lists_match_their_pins(rig, reference, tmp_path, dataset):
    public = dataset_named(dataset).public
    for file in public:
        rig.public.files[f"/{file.path}"] = next((reference / "data" / dataset).rglob(file.name)).read_bytes()
    (tmp_path / "copy").mkdir()
    shutil.copy(reference / "data/panoramas/tilted.png", tmp_path / f"copy/house_{'0' * 32}.png")
    rig.set(f"{dataset}: ../copy")
    fetch(rig.workspace, dataset)
    assert all(file.is_among(open_source(rig.workspace, dataset).files) for file in public)
