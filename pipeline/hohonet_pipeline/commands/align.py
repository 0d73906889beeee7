"""`hohonet align`."""

from pathlib import Path
from typing import Annotated

import typer

from hohonet_pipeline.commands.outcomes import FieldOfView, echo_aside, echo_outcomes


def align(
    images: Annotated[list[Path], typer.Argument(help="Panoramas, or folders of them.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder for NAME.aligned.png and NAME.axes.txt.")],
    workers: Annotated[int | None, typer.Option(min=1, help="Processes; by default one per core.")] = None,
    field_of_view: FieldOfView = None,
) -> None:
    """Turn panoramas upright and square to their walls."""
    from hohonet.data.aligning import align_files

    echo_outcomes(align_files(images, out, workers, field_of_view, echo_aside), "aligned")
