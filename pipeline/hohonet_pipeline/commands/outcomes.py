"""Telling the user how each picture of a batch went."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from hohonet.errors import HohonetError

if TYPE_CHECKING:
    from hohonet.data.picture_files import Outcome


def echo_outcomes(outcomes: Iterable["Outcome"], verb: str) -> None:
    failed = total = 0
    for outcome in outcomes:
        typer.echo(outcome.message, err=not outcome.done)
        failed, total = failed + (not outcome.done), total + 1
    if failed:
        raise HohonetError(f"{failed} of {total} pictures were not {verb}")
