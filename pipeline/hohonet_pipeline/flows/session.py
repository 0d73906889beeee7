"""What every command that runs stages does around them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet_pipeline.core.workspace import is_workspace, link_code, require_current_graph
from hohonet_pipeline.core.yaml_text import require_sound_yaml
from hohonet_pipeline.flows.recovery import sole_run
from hohonet_pipeline.resolve.housekeeping import expose_damage
from hohonet_pipeline.tracking.publishing import publish_kept


@contextmanager
def pipeline_session(publish: bool = True) -> Iterator[None]:
    """Lock the workspace and mend what a killed run left. After a success, and with `publish`, call `log_kept_runs`."""
    with sole_run():
        require_sound_yaml(Path("params.yaml"))
        if is_workspace(Path()):
            link_code(Path())
            require_current_graph(Path())
        expose_damage()
        yield
        if publish:
            log_kept_runs()


def log_kept_runs() -> None:
    """Log the runs that were kept while MLflow could not be reached. If it still cannot be, say so."""
    try:
        publish_kept()
    except HohonetError as error:
        print(error, file=sys.stderr)


def point_to(pages: Iterable[Path]) -> None:
    """Print where each of the pages is, if it exists."""
    for page in filter(Path.is_file, pages):
        print(f"See {page}")
