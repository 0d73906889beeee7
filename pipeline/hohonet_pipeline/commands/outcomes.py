"""What the commands that take pictures share: their field of view, and telling the user how each one went."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from hohonet.errors import HohonetError

if TYPE_CHECKING:
    from hohonet.data.picture_files import Outcome

FIELD_OF_VIEW_HELP = "Degrees, such as 360x100, of pictures that are not the whole sphere and have no tags that say so."
FieldOfView = Annotated[str | None, typer.Option(metavar="ACROSSxDOWN", help=FIELD_OF_VIEW_HELP)]


def echo_aside(line: str) -> None:
    typer.echo(line, err=True)


def echo_outcomes(outcomes: Iterable["Outcome"], verb: str) -> None:
    from hohonet.data.picture_files import printable

    failed = total = 0
    # The progress bar stands in for both streams, to keep lines above itself. Output sent to a file must go there.
    redirected = None if sys.stdout.isatty() else sys.stdout
    for outcome in outcomes:
        print(printable(outcome.message), file=redirected if outcome.done else sys.stderr, flush=True)
        failed, total = failed + (not outcome.done), total + 1
    if failed:
        raise HohonetError(f"{failed} of {total} pictures were not {verb}")
