import numpy as np
import pytest

from hohonet.data.images import read_panorama, write_image
from hohonet.errors import HohonetError
from hohonet.geometry.alignment import estimate_alignment
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet_pipeline.cli.pictures import align
from sources import degrees_between, load, synthetic


@pytest.fixture(scope="module")
def picture():
    return rotate_panorama(load("zind", synthetic("zind", 128), height=128)[0].image, orientation(0.3, 0.25))


def test_bad_pictures_are_named_and_the_rest_are_aligned(tmp_path, picture, capsys):
    (tmp_path / "broken.jpg").write_text("not a picture")
    write_image(tmp_path / "blank.png", picture * 0)
    write_image(tmp_path / "room.png", picture)
    with pytest.raises(HohonetError, match="3 of 4"):
        align([tmp_path / "absent.png", tmp_path], tmp_path / "out")
    errors = capsys.readouterr().err
    assert all(text in errors for text in ("absent.png", "broken.jpg", "blank.png: the picture has too few"))
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == ["room.aligned.png", "room.axes.txt"]
    assert np.loadtxt(tmp_path / "out/room.axes.txt") == pytest.approx(estimate_alignment(picture), abs=1e-6)
    assert degrees_between(estimate_alignment(read_panorama(tmp_path / "out/room.aligned.png")), np.eye(3)) < 1


def test_no_output_replaces_another_or_an_input(tmp_path, picture):
    inputs = [tmp_path / name for name in ("room.png", "room.aligned.png", "other/Room.jpg", "room-2.png")]
    for path in inputs:
        write_image(path, picture)
    before = [path.read_bytes() for path in inputs]
    align(inputs, tmp_path)
    assert [path.read_bytes() for path in inputs] == before
    assert len({path.name.lower() for path in tmp_path.glob("*.axes.txt")}) == 4
