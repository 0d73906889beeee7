"""Writing Markdown pages from templates, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hohonet.files import write_text


class Markdown(str):
    """Text that is already Markdown, and is not escaped again."""


def escape(text: object) -> Markdown:
    if isinstance(text, Markdown):
        return text
    # An underscore inside a word has no meaning, and escaping it would clutter every name.
    return Markdown(re.sub(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(text).split())))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markdown:
    """Every cell is escaped unless it is `Markdown`."""
    lines = [header, [Markdown("---")] * len(header), *rows]
    return Markdown("\n".join(f"| {' | '.join(map(escape, line))} |" for line in lines))


def write_page(path: Path, template: str, **values: Any) -> None:
    """Every value is escaped, unless it is `Markdown`."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        finalize=escape,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(path, environment.get_template(template).render(**values).strip() + "\n")
