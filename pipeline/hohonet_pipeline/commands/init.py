"""`hohonet init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Make a workspace in which `dvc repro` runs. In one that exists, link it to the code installed now."""
    from hohonet_pipeline.workspace import is_workspace, link_code, make_workspace, resolve_always

    if is_workspace(folder):
        link_code(folder)
        resolve_always(folder)
        typer.echo(f"{folder} is a workspace already; its settings and results are unchanged.")
    else:
        make_workspace(folder)
        typer.echo(f"Made {folder}. Next: cd {shlex.quote(str(folder))} && hohonet run")
