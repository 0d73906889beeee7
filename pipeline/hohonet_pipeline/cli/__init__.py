"""The `hohonet` command."""

from typing import Annotated

import typer

from hohonet_pipeline.cli.own_data import evaluate, prepare, train
from hohonet_pipeline.cli.pictures import align, export, merge, predict
from hohonet_pipeline.cli.pipeline import doctor, init, keep, prune, repro, resolve, run, source, stage
from hohonet_pipeline.cli.results import bench, lineage, mlflow, nightly, publish
from hohonet_pipeline.core.process import plain_errors, set_up

app = typer.Typer(
    help="Depth, semantics and room layout from indoor 360° panoramas.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
PIPELINE = (init, doctor, source, run, repro, keep, prune, lineage, mlflow, publish, nightly)
BY_HAND = (prepare, train, evaluate, predict, merge, align, export, bench)
for command in (*PIPELINE, *BY_HAND):
    # Left to itself, the list of commands cuts a summary off at the end of its line.
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)
for step in (resolve, stage):
    app.command(hidden=True)(step)  # only dvc.yaml runs these


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"hohonet {version('hohonet')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    set_up()
    with plain_errors():
        app()
