"""The `hohonet` command."""

import atexit
import errno
import gc
import os
import sys

import typer
from dotenv import load_dotenv

from hohonet.errors import HohonetError
from hohonet_pipeline.commands.align import align
from hohonet_pipeline.commands.doctor import doctor
from hohonet_pipeline.commands.evaluate import evaluate
from hohonet_pipeline.commands.merge import merge
from hohonet_pipeline.commands.predict import predict
from hohonet_pipeline.commands.prepare import prepare
from hohonet_pipeline.commands.source import source
from hohonet_pipeline.commands.stage import resolve, stage
from hohonet_pipeline.commands.train import train

QUIET = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own seven retries would hold a training up for four minutes at every update.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
}

app = typer.Typer(
    help="Depth, semantics and room layout from indoor 360° panoramas.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (doctor, source, prepare, train, evaluate, predict, merge, align, resolve, stage):
    app.command()(command)


def main() -> None:
    load_dotenv(".env", encoding="utf-8-sig")
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    # Importing torch makes a million objects that never die. Searching them for cycles, over and over and once more
    # on exit, is a fifth of a small stage's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except HohonetError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno is None:
            raise
        advice = ". Free some space and run this again; finished work is kept" if error.errno == errno.ENOSPC else ""
        sys.exit(f"Error: {error.strerror}{f': {error.filename}' if error.filename else ''}{advice}")
