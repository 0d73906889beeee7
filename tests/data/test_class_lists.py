import pytest

from hohonet.data.class_lists import listed_classes
from hohonet.data.source import Source
from hohonet.errors import HohonetError


def read(folder, text, first=0, name="Classes.TXT"):
    (folder / name).write_bytes(text.encode())
    return listed_classes(Source(folder), first)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("wall\nfloor\npot plant\n", 0),
        ('\ufeff# ours\r\nName\r\n"Wall",\r\n\r\nFLOOR  # any kind\r\n pot  plant ', 0),
        ("id;name\n0;wall\n1;floor\n2;pot plant\n", 0),
        ("Our classes\n1. wall\n2. floor\n3. pot plant\n", 1),
        ("Category\nwall\nfloor\npot plant\n", 0),
        ("Semantic class names\nwall\nfloor\npot plant\n", 0),
        ("name\tid\nfloor\t1\npot plant\t2\nwall\t0\nignore\t255\n", 0),
        ("void 0\nwall 1\nfloor 2\npot plant 3\n", 1),
        ("wall: 0\nfloor: 1\npot plant: 2\n", 0),
        ("id,name,colour\n0,wall,#ff0000\n1,floor,#00ff00\n2,pot plant,#0000ff\n", 0),
        (",group,name,r,id\n0,built,floor,9,1\n1,built,wall,9,0\n2,loose,pot plant,9,2\n", 0),
        ("name,r,g,b\nwall,2,0,0\nfloor,1,0,0\npot plant,0,0,0\n", 0),
    ],
)
def test_a_list_as_people_save_it(text, first, tmp_path):
    assert read(tmp_path, text, first) == ("wall", "floor", "pot plant")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 wall\n2 floor\n", "line 1: '1 wall' should be class 0"),
        ("wall, floor, door\n", "one name on each line"),
        ("wall\nfloor\nWall\n", "names 'wall' twice"),
        ("Kitchen survey classes\nwall\nfloor\n", "may be a title or a class"),
        ("wall\t0\nfloor\t2\n", "line 2.* should be class 1"),
        ("wall\t0\nfloor\n", "Number every class, or none"),
        ('id,name\n0,wall\n1,"chair, soft"\n', "line 3.* holds several names"),
        ("", "must name 2 to 254 classes"),
    ],
)
def test_a_list_that_is_not_clear_is_refused(text, cause, tmp_path):
    with pytest.raises(HohonetError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.csv", "id,name\n0,wall\n1,chair 2\n"),
        ("class_names.txt", "wall\nchair 2\n"),
        ("classes.json", '{"chair 2": 1, "wall": 0}'),
        ("categories.json", '["wall", "chair 2"]'),
    ],
)
def test_a_list_under_another_name(name, text, tmp_path):
    assert read(tmp_path, text, name=name) == ("wall", "chair 2")


def test_a_split_that_is_given_alone_has_the_classes_of_its_folder(tmp_path):
    (tmp_path / "test").mkdir()
    assert read(tmp_path, "wall\nfloor\n") == listed_classes(Source(tmp_path / "test"), 0) == ("wall", "floor")


def test_a_list_in_a_form_that_is_not_read_is_named(tmp_path):
    with pytest.raises(HohonetError, match=r"classes\.xlsx seems to list classes"):
        read(tmp_path, "PK", name="classes.xlsx")
