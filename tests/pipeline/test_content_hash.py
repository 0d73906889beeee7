"""Comments, docstrings and formatting are in no hash, and all else is."""

import subprocess
import sys

import pytest

from hohonet_pipeline.core.hashing import content_hash
from workspace import PROJECT

CODE = '''"""A module."""
import math


class Loss:
    """Only a docstring."""


def loss(x: float, *, weight=0.5) -> str:
    """What it is."""
    total = (weight * x + 1)  # why
    return f"{total:>{x}.2f} " f"of {math.pi!r}" " and more"
'''


@pytest.fixture
def hashed(tmp_path):
    def of(text, suffix=".py"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}"
        path.write_bytes(text.encode())
        return content_hash(path)

    return of


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# why", "# another reason"),
        ("A module.", "Another word."),
        ('"""What it is."""', ""),
        ('"""Only a docstring."""', "pass"),
        ("(weight * x + 1)", "\\\n weight*x+1"),
        ("0.5", "5e-1"),
        ('" " and more"', ' and more"'),
        ("\n", "\r\n"),
        ('"""A module', '\ufeff"""A module'),
    ],
)
def test_form_is_left_out(hashed, old, new):
    assert old in CODE
    assert hashed(CODE.replace(old, new)) == hashed(CODE)


@pytest.mark.parametrize(
    ("old", "new"),
    [("+ 1", "+ 1.0"), ("+ 1", "+ True"), ("0.5", "None"), (".2f", ".3f"), ("!r", ""), ("more", "more "), ("*, ", "")],
)
def test_meaning_is_not(hashed, old, new):
    assert hashed(CODE.replace(old, new)) != hashed(CODE)


def test_data_files_are_hashed_by_their_values(hashed):
    assert hashed('{"a": [1, 2]}', ".json") == hashed('{\n  "a": [1,2]\n}\n', ".json") != hashed('{"a": [1]}', ".json")
    assert hashed("a: [1]  # one", ".yaml") == hashed("a:\n- 1\n", ".yaml") != hashed("a: ['1']", ".yaml")
    assert hashed("print 'old'") != hashed("print 'older'")


def test_the_hash_is_the_same_on_every_python(hashed):
    """Python 3.11 and 3.12 both gave this value. Were it to change, every stored training would be stale."""
    assert hashed(CODE) == "8275e80f636d6223"


def test_reformatting_the_trainer_changes_no_hash(tmp_path):
    files = sorted((PROJECT / "hohonet/training").glob("*.py"))
    for file in files:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    narrow = ["--isolated", "--line-length", "50", "--config", "format.quote-style='single'"]
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", "--no-cache", *narrow, tmp_path], check=True)
    assert (tmp_path / "trainer.py").read_bytes() != (PROJECT / "hohonet/training/trainer.py").read_bytes()
    assert [content_hash(tmp_path / file.name) for file in files] == list(map(content_hash, files))


def test_yaml_of_a_version_that_the_parser_does_not_know_is_hashed_as_it_is(hashed):
    assert hashed("%YAML 1.0\n---\nfx: 1\n", ".yaml") != hashed("%YAML 1.0\n---\nfx: 2\n", ".yaml")
