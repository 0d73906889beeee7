import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hohonet.data.label_files import read_corners, write_corners
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from sources import SAVED_AS

# A room 3.2 m square and high, seen from its middle: each corner is 35.26° from the horizon.
CUBE = "".join(f"{column} 155.19\n{column} 355.81\n" for column in (127.5, 383.5, 639.5, 895.5))


@given(st.lists(st.floats(0.5, 6), min_size=5, max_size=5))
def test_a_room_survives_its_file(tmp_path_factory, lengths):
    left, right, back, front, above = lengths
    layout = Layout(np.array([(-left, -back), (-left, front), (right, front), (right, -back)]), 1.6 + above)
    write_corners(path := tmp_path_factory.getbasetemp() / "room.layout.txt", layout)
    assert read_corners(path).floor == pytest.approx(layout.floor, abs=0.005)
    assert read_corners(path).height == pytest.approx(layout.height, abs=0.005)


@pytest.mark.parametrize("way", SAVED_AS)
def test_however_it_was_saved(tmp_path, way):
    (path := tmp_path / "room.txt").write_bytes(SAVED_AS[way](CUBE).encode())
    layout = read_corners(path)
    assert layout.floor == pytest.approx(1.6 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]), abs=1e-3)
    assert layout.height == pytest.approx(3.2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CUBE.replace(".", ",").encode(), "line 1 is '127,5 155,19'"),
        (CUBE.encode("utf-16"), "save it as UTF-8"),
        (CUBE.replace("895.5", "1791").encode(), "between 0 and 1024"),
        (CUBE.replace("383.5 355", "500 355").encode(), "corner 2 are in different columns"),
        (CUBE.replace("355.81", "755").encode(), "1024x512"),
        (b"", "three or more"),
    ],
    ids=["decimal commas", "utf-16", "wider", "leaning", "higher", "empty"],
)
def test_a_wrong_file_is_named_with_its_cause(tmp_path, content, message):
    (path := tmp_path / "room.txt").write_bytes(content)
    with pytest.raises(HohonetError, match=f"room.txt.*{message}"):
        read_corners(path)
