"""`hohonet prune`."""

from typing import Annotated

import typer

from hohonet_pipeline.commands.keep import EXPERIMENTS


def prune(
    experiments: Annotated[list[str] | None, typer.Argument(help=EXPERIMENTS, show_default=False)] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete the stored trainings that neither params.yaml nor the present results use. It lists them and asks."""
    from hohonet_pipeline.flows.recovery import sole_run
    from hohonet_pipeline.study.pruning import unused_trainings

    with sole_run():
        unused = list(unused_trainings(experiments or []))
        typer.echo("\n".join(map(str, unused)) or "Every stored training is in use.")
        if unused and (yes or typer.confirm(f"Delete these {len(unused)}?", abort=True)):
            for training in unused:
                training.delete()
            typer.echo("Deleted. DVC's cache may still hold their checkpoints, until `dvc gc`.")
