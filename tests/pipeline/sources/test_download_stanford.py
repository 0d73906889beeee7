# ruff: noqa: F811
import base64
import hashlib
import io
import tarfile

import numpy as np
import pyarrow as pa
import pytest

from download_rig import SECRET, noise, rig  # noqa: F401
from hohonet.data.images import encode_image
from hohonet.errors import HohonetError
from hohonet_pipeline.sources.client import ATTEMPTS
from hohonet_pipeline.sources.downloaders import stanford2d3d

TABLE = "sdss_data_repository.stanford_2d_3d_semantics_dataset_2d_3d_s%3Af304%3Av1_0.no_xyz%3Act1f"
LISTING = f"/api/v1/tables/{TABLE}/rawFiles?format=arrow"
AREAS = ("3", "5a", "5b")


def panoramas(area):
    pixels = np.random.default_rng(list(area.encode())).integers(0, 256, (6, 64, 128, 3), dtype=np.uint8)
    names = [
        f"area_{area}/pano/{kind}/camera_{uuid * 32}_office_1_frame_equirectangular_domain_{kind}.png"
        for kind in ("depth", "rgb", "semantic")
        for uuid in "ab"
    ]
    return {name: encode_image(picture, ".png") for name, picture in zip(names, pixels, strict=True)}


def archive(area):
    others = {f"area_{area}/{name}": noise(1) for name in ("data/rgb/a.png", "pano/normal/a.png", "pano/rgb/.gitkeep")}
    others |= {"../../escaped.png": b"x", f"area_{area}/pano/rgb/../../../../escaped.png": b"x"}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as tar:
        link = tarfile.TarInfo(f"area_{area}/pano/rgb/link.png")
        link.type, link.linkname = tarfile.SYMTYPE, "../../.."
        tar.addfile(link)
        for name, data in (others | panoramas(area)).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


def pictures(files):
    return {name: content for name, content in files.items() if name.startswith("area")}


def path_of(area):
    return f"/{SECRET}/area_{area}_no_xyz.tar"


@pytest.fixture(autouse=True)
def host(rig):
    rig.publish("stanford2d3d", {})
    rig.store.files |= {path_of(area): archive(area) for area in AREAS}
    rig.set("stanford2d3d: {download: true, accept_terms: true, areas: [3, 5]}")


@pytest.fixture
def plain_host(rig, monkeypatch):
    for area in AREAS:
        monkeypatch.setitem(stanford2d3d.MD5, area, hashlib.md5(archive(area)).hexdigest())
    rig.env(HOHONET_STANFORD_URL=f"{rig.store.url}/{SECRET}")


@pytest.fixture
def redivis(rig):
    rows = []
    for area in AREAS:
        md5 = base64.b64encode(hashlib.md5(archive(area)).digest()).decode()
        rows.append({"file_id": f"ct1f-{area}.x/y", "file_name": f"area_{area}_no_xyz.tar", "md5_hash": md5})
        rig.api.redirects[f"/api/v1/rawFiles/ct1f-{area}.x%2Fy"] = rig.store.url + path_of(area)
    table, listing = pa.Table.from_pylist(rows), io.BytesIO()
    with pa.ipc.new_stream(listing, table.schema) as writer:
        writer.write_table(table)
    rig.api.files[LISTING] = listing.getvalue()
    rig.env(REDIVIS_API_TOKEN=SECRET)


@pytest.mark.parametrize("service", ["plain_host", "redivis"])
def test_only_the_panoramas_are_kept_through_every_fault(rig, request, tmp_path, service):
    request.getfixturevalue(service)
    rig.store.misbehave()
    rig.api.misbehave([429, "cut", 500])
    files = rig.fetch("stanford2d3d")
    expected = {name: content for area in AREAS for name, content in panoramas(area).items()}
    assert pictures(files) == expected
    assert "semantic_labels.json" in files
    assert len(list(tmp_path.rglob("*.png"))) == len(expected)
    assert rig.offered_to_git() == []
    assert not any(rig.store.faults.values())
    assert not any(request.authorization for request in rig.store.requests)

    before = rig.requests()
    assert rig.fetch("stanford2d3d") == files
    assert rig.requests() == before


@pytest.mark.usefixtures("plain_host")
@pytest.mark.parametrize("then", ["sound", "corrupt", "damaged header"])
def test_an_abandoned_tar_goes_on_from_its_last_panorama_and_is_still_checked(rig, then):
    rig.store.faults[path_of("3")] = ["cut", *[503] * ATTEMPTS, then]
    with pytest.raises(HohonetError, match=r"1 of 3 failed.*\n.*area_3_no_xyz\.tar: the server answered 503"):
        rig.fetch("stanford2d3d")
    assert not (rig.workspace / "data/raw/stanford2d3d/area_3").exists()
    rig.store.requests.clear()
    if then == "damaged header":
        content = bytearray(archive("3"))
        content[content.rindex(b"././@LongLink")] ^= 1
        rig.store.files[path_of("3")] = bytes(content)
        with pytest.raises(HohonetError, match="not a whole tar"):
            rig.fetch("stanford2d3d")
        return
    assert panoramas("3").items() <= rig.fetch("stanford2d3d").items()
    resumed, *again = rig.store.starts(path_of("3"))
    assert len(archive("3")) / 3 < resumed < len(archive("3")) / 2
    assert again == ([0] if then == "corrupt" else [])


@pytest.mark.usefixtures("plain_host")
def test_a_wrong_md5_keeps_nothing(rig, monkeypatch):
    monkeypatch.setitem(stanford2d3d.MD5, "3", "0" * 32)
    with pytest.raises(HohonetError, match=r"area_3_no_xyz\.tar arrived damaged 3 times \(its MD5"):
        rig.fetch("stanford2d3d")
    assert not list(rig.workspace.glob("data/raw/stanford2d3d/*area_3*"))


@pytest.mark.usefixtures("plain_host")
def test_a_deleted_picture_comes_back(rig):
    files = rig.fetch("stanford2d3d")
    next(rig.workspace.glob("data/raw/stanford2d3d/area_5b/pano/rgb/*")).unlink()
    assert rig.fetch("stanford2d3d") == files
    assert len(rig.store.requests) == len(AREAS) + 1


@pytest.mark.usefixtures("redivis")
@pytest.mark.parametrize(
    ("token", "message"), [("", "Set REDIVIS_API_TOKEN"), (f"old-{SECRET}", "401 Unauthorized. Check that REDIVIS_API")]
)
def test_a_missing_or_refused_token_says_what_to_do(rig, token, message):
    rig.env(REDIVIS_API_TOKEN=token)
    with pytest.raises(HohonetError, match=message) as error:
        rig.fetch("stanford2d3d")
    assert SECRET not in str(error.value)
