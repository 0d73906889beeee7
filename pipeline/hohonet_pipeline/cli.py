"""The `hohonet` command."""

from typing import Annotated

import typer

from hohonet_pipeline.commands.align import align
from hohonet_pipeline.commands.bench import bench
from hohonet_pipeline.commands.doctor import doctor
from hohonet_pipeline.commands.evaluate import evaluate
from hohonet_pipeline.commands.export import export
from hohonet_pipeline.commands.init import init
from hohonet_pipeline.commands.keep import keep
from hohonet_pipeline.commands.lineage import lineage
from hohonet_pipeline.commands.merge import merge
from hohonet_pipeline.commands.mlflow import mlflow
from hohonet_pipeline.commands.nightly import nightly
from hohonet_pipeline.commands.predict import predict
from hohonet_pipeline.commands.prepare import prepare
from hohonet_pipeline.commands.prune import prune
from hohonet_pipeline.commands.publish import publish
from hohonet_pipeline.commands.repro import repro
from hohonet_pipeline.commands.run import run
from hohonet_pipeline.commands.source import source
from hohonet_pipeline.commands.stage import resolve, stage
from hohonet_pipeline.commands.train import train
from hohonet_pipeline.process import plain_errors, set_up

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
