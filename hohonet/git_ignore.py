"""Keeping files out of git. Pictures, labels and weights made from real data are under their dataset's terms."""

import re
from collections.abc import Iterable
from pathlib import Path

FILE = ".gitignore"
HEADING = "# Made by hohonet from data that may not be yours to publish. `git add --force` takes a file all the same."


def ignore_in_git(folder: Path, names: Iterable[str]) -> None:
    """Add these files and folders of `folder` to its .gitignore. Call it before they are written.

    Only they are named, and lines are only added, since the folder and its .gitignore may be the user's own.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / FILE).open("a+", encoding="utf-8", errors="surrogateescape") as file:
        file.seek(0)
        text = file.read()
        known = set(text.splitlines())
        lines = [HEADING, *([] if text else [f"/{FILE}"]), *map(_pattern, names)]
        if new := [line for line in dict.fromkeys(lines) if line not in known]:
            file.write("\n" * (text[-1:] not in ("", "\n")) + "\n".join(new) + "\n")


def _pattern(name: str) -> str:
    """A line that matches this one name. No line can hold a line break, so `?` stands for it."""
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"([\\*?\[ ])", r"\\\1", name))
