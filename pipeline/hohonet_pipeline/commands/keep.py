"""`hohonet keep`."""

from typing import Annotated

import typer

EXPERIMENTS = "Keys of params.yaml; by default all, in every profile."


def keep(
    experiments: Annotated[list[str] | None, typer.Argument(help=EXPERIMENTS, show_default=False)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be kept.")] = False,
) -> None:
    """Keep the existing trainings under the present code, after an upgrade or a harmless edit.

    You vouch that the change would not alter them, and `hohonet lineage` says that you did.
    """
    from hohonet_pipeline.flows.recovery import sole_run
    from hohonet_pipeline.study.keeping import keep_trainings

    with sole_run():
        lines = list(keep_trainings(experiments or [], dry_run))
    if not lines:
        typer.echo("No stored training was made by other code, so there is nothing to keep.")
    elif dry_run:
        typer.echo("\n".join(["Would keep:", *lines]))
    else:
        typer.echo("\n".join(["Kept:", *lines, "Now run `dvc repro` or `hohonet run`. It scores these anew."]))
