"""A file's hash, with its comments, docstrings and formatting left out, so that an edit to them reruns nothing."""

import ast
import hashlib
import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from hohonet.files import digest, sha256
from hohonet_pipeline.stamps import file_stamp

ABSENT = "absent"
TEXT_SUFFIXES = (".py", ".json", ".yaml", ".yml", ".csv", ".txt", ".toml", ".jinja", ".j2")
LARGEST_TEXT = 2_000_000  # bytes; a larger file is data, and is hashed as it is
# `kind` is the u of u"text", and `simple` tells `(x): int` from `x: int`.
FORM_ONLY = {"ctx", "kind", "simple", "type_comment", "type_ignores"}


def content_hash(path: Path) -> str:
    """Sixteen hexadecimal digits, the same on every system and version of Python; `ABSENT` if there is no such file."""
    if is_listing(path):
        return digest(sorted(file.name for file in path.parent.glob(f"[!.]{path.name}")))
    return _hash(path.absolute(), file_stamp(path)) if path.is_file() else ABSENT


def is_listing(path: Path) -> bool:
    """Whether it is like `tables/*.json`, and so stands for the names of those files."""
    return path.stem == "*" and path.parent.is_dir()


def is_remark(node: object) -> bool:
    """Whether a statement does nothing: a docstring, or the `pass` or `...` that stands in for one."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


@lru_cache(maxsize=10_000)
def _hash(path: Path, stamp: str) -> str:
    if path.suffix not in TEXT_SUFFIXES or path.stat().st_size > LARGEST_TEXT:
        return sha256(path)[:16]
    text = path.read_bytes().replace(b"\r\n", b"\n")
    # If it cannot be parsed, every byte counts. The YAML parser asserts that it knows the file's version.
    with suppress(SyntaxError, ValueError, RecursionError, OverflowError, YAMLError, AssertionError):
        if path.suffix == ".py":
            text = ascii(_meaning(ast.parse(text))).encode()
        elif path.suffix == ".json":
            text = json.dumps(json.loads(text)).encode()
        elif path.suffix in (".yaml", ".yml"):
            text = ascii([_event(event) for event in YAML(typ="safe", pure=True).parse(text)]).encode()
    return hashlib.sha256(text).hexdigest()[:16]


def _meaning(node: Any) -> Any:
    """The syntax tree as plain lists. `ast.dump` will not do: each Python adds fields, empty in older code."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not is_remark(item)]
    if isinstance(node, ast.JoinedStr):
        return ["f-string", _pieces(node)]
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _meaning(value)) for name, value in ast.iter_fields(node) if name not in FORM_ONLY)
    return [type(node).__name__, *sorted(field for field in fields if field[1] not in (None, []))]


def _pieces(string: ast.JoinedStr) -> list[Any]:
    """Text and values in turn. Python 3.12 cuts an f-string's text in other places than 3.11."""
    pieces: list[Any] = [""]
    for part in string.values:
        if isinstance(part, ast.Constant):
            pieces[-1] += part.value
        else:
            pieces += [_meaning(part), ""]
    return pieces


def _event(event: Any) -> list[Any]:
    return [type(event).__name__, *(getattr(event, name, None) for name in ("value", "anchor", "tag", "implicit"))]
