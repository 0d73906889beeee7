"""The two commands that dvc.yaml runs."""

import os
from pathlib import Path
from typing import Annotated

import typer


def resolve() -> None:
    """Check params.yaml and write each stage's plan. DVC runs this first."""
    from hohonet_pipeline import forcing
    from hohonet_pipeline.study import remembering

    remembering.resolve(anew=bool(forcing.forced_at()))


def stage(
    plan: Annotated[Path, typer.Argument(help="A file under data/PROFILE/plan.")],
    forced_at: Annotated[float | None, typer.Option(help="Reuse no training that ended before this Unix time.")] = None,
) -> None:
    """Run one stage from its plan. DVC runs this for every other stage."""
    from hohonet_pipeline import forcing
    from hohonet_pipeline.orphans import end_with_starter
    from hohonet_pipeline.runner import run_stage

    if "DVC_STAGE" in os.environ:
        end_with_starter()
    run_stage(plan, forced_at or forcing.forced_at())
