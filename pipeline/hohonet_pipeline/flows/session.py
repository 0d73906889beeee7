"""What every command that runs stages does around them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet_pipeline.core.workspace import is_workspace, link_code, resolve_always
from hohonet_pipeline.core.yaml_text import require_sound_yaml
from hohonet_pipeline.flows.recovery import sole_run
from hohonet_pipeline.resolve.damage import expose_damage
from hohonet_pipeline.tracking.publishing import publish_kept


@contextmanager
def pipeline_session() -> Iterator[None]:
    with sole_run():
        require_sound_yaml(Path("params.yaml"))
        if is_workspace(Path()):
            link_code(Path())
            resolve_always(Path())
        expose_damage()
        yield
        try:
            publish_kept()
        except HohonetError as error:
            print(error, file=sys.stderr)


def point_to(pages: Iterable[Path]) -> None:
    for page in filter(Path.is_file, pages):
        print(f"See {page}")
