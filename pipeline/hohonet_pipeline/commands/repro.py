"""`hohonet repro`."""

from typing import Annotated

import typer

from hohonet_pipeline.commands.run import TARGETS
from hohonet_pipeline.interrupts import call_aside, stopping_on_ctrl_c


@stopping_on_ctrl_c()
def repro(targets: Annotated[list[str] | None, typer.Argument(help=TARGETS, show_default=False)] = None) -> None:
    """`dvc repro`, after mending whatever a killed run left of DVC's own files."""
    from dvc.cli import main as dvc

    from hohonet_pipeline.flows.ledger import open_ledger
    from hohonet_pipeline.flows.recovery import require_free_disk
    from hohonet_pipeline.flows.session import pipeline_session, point_to

    with pipeline_session():
        with open_ledger(targets or [], force=False) as ledger:
            stages, pages = ledger.targets if targets else [], ledger.pages()
        if status := call_aside(lambda: dvc(["repro", *stages])):
            require_free_disk()
            raise typer.Exit(status)
        point_to(pages)
