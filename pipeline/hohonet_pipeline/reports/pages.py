"""Filling in the Markdown templates."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hohonet.files import write_text
from hohonet_pipeline.reports.markdown import escape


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
