"""`hohonet align`."""

from pathlib import Path
from typing import Annotated

import typer


def align(
    images: Annotated[list[Path], typer.Argument(help="Panoramas, or folders of them.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder for NAME.aligned.png and NAME.axes.txt.")],
    workers: Annotated[int | None, typer.Option(min=1, help="Processes; by default one per core.")] = None,
) -> None:
    """Turn panoramas upright and square to their walls."""
    from hohonet.data.aligning import align_files
    from hohonet.errors import HohonetError

    failed = total = 0
    for outcome in align_files(images, out, workers):
        typer.echo(outcome.message, err=not outcome.done)
        failed, total = failed + (not outcome.done), total + 1
    if failed:
        raise HohonetError(f"{failed} of {total} pictures were not aligned")
