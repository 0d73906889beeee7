"""`hohonet source`."""

from pathlib import Path
from typing import Annotated

import typer

DATASET_HELP = "matterport3d, matterport_layout, stanford2d3d, zind, or your own."


def source(
    dataset: Annotated[str | None, typer.Argument(help=DATASET_HELP)] = None,
    path: Annotated[str | None, typer.Argument(help="A copy that you have. It is never changed.")] = None,
    download: Annotated[bool, typer.Option("--download", help="Let the pipeline download it.")] = False,
    accept_terms: Annotated[bool, typer.Option("--accept-terms", help="You have accepted its terms of use.")] = False,
    into: Annotated[str | None, typer.Option(help="The folder to download into.")] = None,
    houses: Annotated[str | None, typer.Option(help="Only these houses or homes, with commas between.")] = None,
    areas: Annotated[str | None, typer.Option(help="Only these areas of Stanford2D3D, such as 3,5a.")] = None,
    share: Annotated[float | None, typer.Option(help="Only this share of ZInD's homes, such as 0.1.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Drop the subset.")] = False,
    official_pairs: Annotated[bool | None, typer.Option(help="Fetch PSMNet's pair files for ZInD.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget its settings. Its data and results stay.")] = False,
) -> None:
    """Say where a dataset is, or that it may be downloaded. With no option, show its settings.

    With no dataset, show them all.
    """
    from hohonet.errors import HohonetError
    from hohonet_pipeline.sources.editing import change_source, clear_source, show_source
    from hohonet_pipeline.sources.needs import missing
    from hohonet_pipeline.sources.settings import SOURCES, canonical_name, read_sources
    from hohonet_pipeline.study.loading import Study

    given: dict[str, object] = {"download": download or None, "accept_terms": accept_terms or None}
    given |= {"path": path, "into": into, "houses": houses, "areas": areas, "share": share}
    given |= {"official_pairs": official_pairs}
    changes = {key: value for key, value in given.items() if value is not None}
    workspace, study = Path(), Study()
    if dataset is None:
        if changes or whole or clear:
            raise HohonetError(f"name the dataset: {DATASET_HELP}")
        shown = "".join(show_source(workspace, name) for name in read_sources(workspace))
        typer.echo(shown or "No dataset is set. Run `hohonet source DATASET PATH`\n", nl=False)
        return
    if "/" in dataset:
        raise HohonetError(f"name the dataset before its path: {DATASET_HELP}")
    name = canonical_name(dataset)
    if clear and (changes or whole):
        raise HohonetError("--clear goes with no path and no other option")
    if clear:
        clear_source(workspace, name)
        typer.echo(f"{name} is no longer in {SOURCES}")
        return
    if changes or whole:
        change_source(workspace, name, changes, whole)
    typer.echo(show_source(workspace, name), nl=False)
    for step in (steps := missing(workspace, name)):
        typer.echo(f"To do: {step}")
    real = {
        key for key, data in study.datasets.items() if data.origin == "real" and name == (data.source or data.format)
    }
    tables = dict.fromkeys(row.table for row in study.rows.values() if row.data in real)
    if not tables:
        typer.echo(f"No table of the {study.name} profile reads it; see `datasets` in params.yaml")
    elif not steps:
        typer.echo(f"Next, for its tables in the {study.name} profile: hohonet run {' '.join(tables)}")
