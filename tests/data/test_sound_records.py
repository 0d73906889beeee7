from dataclasses import replace

import numpy as np
import pytest

from folder_rig import ROOM
from hohonet.data import prepare as preparing
from hohonet.data.reader import Reader, Sample
from hohonet.data.record import Record
from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout

SOUND = Record("a", "a", "a", "train", np.zeros((8, 16, 3), np.uint8))


@pytest.fixture
def prepare_one(tmp_path, monkeypatch):
    """Through a reader of the user's own, which checks nothing."""

    def run(**parts):
        class Own(Reader):
            title = "own"

            def scan(self, source):
                yield Sample("a", lambda height: replace(SOUND, **parts))

        monkeypatch.setattr(preparing, "make_reader", lambda name, options: Own())
        (tmp_path / "source").mkdir()
        return preparing.prepare("own", Source(tmp_path / "source"), tmp_path / "cache", [8], workers=1)

    return run


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"layout": Layout(ROOM.floor[[0, 2, 1, 3]], 2.8)}, "a: its layout's walls cross"),
        ({"layout": Layout(np.array([(0, 1), (0, 2), (0, 3)]), 2.8)}, "a: its layout's walls .* lie on each other"),
        ({"semantic": np.full((8, 16), 13, np.uint8)}, "label map of a holds the class 13"),
        ({"semantic": np.full((8, 16), -1)}, "a: its label map holds numbers outside"),
        ({"depth": np.ones((8, 16), np.uint16)}, "a: its depth must be .* metres"),
        ({"depth": np.ones((8, 8), np.float32)}, "a: its depth is 8x8"),
        ({"image": np.zeros((8, 16, 3))}, "a: a picture must be"),
    ],
)
def test_any_readers_bad_label_is_named_when_it_is_prepared(prepare_one, parts, message):
    with pytest.raises(HohonetError, match=message):
        prepare_one(**parts)


def test_any_readers_missing_depth_becomes_zero(prepare_one):
    cache = prepare_one(depth=np.tile(np.float32([2, np.nan, 1e10, -1]), (8, 4)))
    assert cache.read(0).depth[0, :4].tolist() == [2, 0, 0, 0]
