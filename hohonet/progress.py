"""Progress: a bar on a terminal, a line now and then in a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 15


def track(items: Iterable[T], title: str, total: int, status: Callable[[], str] = str) -> Iterator[T]:
    """Yield the `total` items while showing progress on stderr. `status` gives text to show after the title."""
    console = Console(stderr=True, markup=False, highlight=False)
    _, *bar_columns = Progress.get_default_columns()
    columns = [TextColumn("{task.description}", markup=False), *bar_columns, MofNCompleteColumn()]
    last_line = time.monotonic()
    with Progress(*columns, console=console, disable=not console.is_terminal, transient=True) as progress:
        bar = progress.add_task(title, total=total)
        for done, item in enumerate(items, start=1):
            yield item
            progress.update(bar, advance=1, description=f"{title} {status()}")
            if not console.is_terminal and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                console.print(f"{title}: {done}/{total} {status()}")
                last_line = time.monotonic()
