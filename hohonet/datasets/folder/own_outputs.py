"""Knowing the files that our own commands leave among a user's data, so that they are not taken for data."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hohonet.data import cache
from hohonet.data.picture_files import NAMES_FILE
from hohonet.data.source import MEGABYTE, SourceFile
from hohonet.errors import HohonetError

# Of `predict`, `align`, `merge` and `train`. What `predict` writes in the form of a label is a label.
ENDINGS = (
    *(f".{task}.preview.jpg" for task in ("depth", "semantic", "layout")),
    *(".axes.txt", ".plan.png", ".safetensors"),
)
ALIGNED = ".aligned"
REPORT = "README.md"


def report_files(text: str) -> list[str]:
    """If `text` is a data report of ours, the names of its files. Otherwise none."""
    if not (text.startswith("# Data: ") and "\n## Left out\n\nDamaged: " in text):
        return []
    return [REPORT, *re.findall(r"^!\[.*\]\(([\w.]+)\)$", text, re.MULTILINE)]


def own_outputs(files: Sequence[SourceFile]) -> set[str]:
    """The names of those that are previews, plans, scores, data reports or caches."""
    by_name = {file.name: file for file in files}
    own = {name for name in by_name if name.lower().endswith(ENDINGS)}
    for name, file in by_name.items():
        base = name.rpartition("/")[2]
        folder = name.removesuffix(base)
        if base == "scores.parquet":
            own |= {name, f"{folder}gallery.jpg"}
        elif base == REPORT:
            own |= {folder + part for part in report_files(_text(file))}
        elif base.endswith((".parquet", ".npz", cache.DESCRIPTION)):
            home = folder.removesuffix("shards/")
            own |= {name} if home + cache.INDEX in by_name and home + cache.DESCRIPTION in by_name else set()
        elif base.endswith(".plan.png"):  # a merged room is no picture's label
            own |= {name.removesuffix("plan.png") + ending for ending in ("json", "layout.txt")}
        elif _is_description(file) or (base.endswith((".svg", ".ply", ".glb")) and is_predicted(file)):
            own.add(name)
    return own


def is_predicted(file: SourceFile) -> bool:
    """Whether it lies in a folder that `predict` has written to."""
    return file.is_loose and Path(file.container).with_name(NAMES_FILE.format(command="predict")).is_file()


def _is_description(file: SourceFile) -> bool:
    return file.name.endswith((".layout.json", ".semantic.json")) and '"format_version"' in _text(file)


def _text(file: SourceFile) -> str:
    with suppress(HohonetError):
        return file.read_text(MEGABYTE)
    return ""
