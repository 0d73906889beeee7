"""`hohonet prepare`."""

from pathlib import Path
from typing import Annotated

import typer


def prepare(
    dataset: Annotated[str, typer.Argument(help="matterport3d, matterport_layout, stanford2d3d, zind or folder.")],
    source: Annotated[list[Path], typer.Option(help="The dataset's folder or archive. Repeat it for further ones.")],
    out: Annotated[Path, typer.Option(help="The folder for the cache.")],
    height: Annotated[list[int] | None, typer.Option(help="A height to store; repeatable. [default: 512]")] = None,
    option: Annotated[list[str] | None, typer.Option("--set", "-S", help="A reader's option, as NAME=VALUE.")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write a data report into this folder.")] = None,
    check: Annotated[bool, typer.Option(help="Refuse a result whose labels do not fit its pictures.")] = True,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes; by default one per core.")] = None,
) -> None:
    """Turn a dataset, as it is distributed, into a checked cache."""
    from hohonet.data.checks import require_sound
    from hohonet.data.prepare import prepare as prepare_cache
    from hohonet.data.reader import reader_module
    from hohonet.data.source import Source
    from hohonet.errors import HohonetError
    from hohonet.files import digest
    from hohonet_pipeline.fingerprints import fingerprints
    from hohonet_pipeline.reports import data_summary
    from hohonet_pipeline.study.overrides import parse_assignments

    if absent := [path for path in source if not path.exists()]:
        raise HohonetError(f"{absent[0]} does not exist")
    if report:
        from hohonet_pipeline.reports.data_report import check_report_folder, write_data_report

        check_report_folder(report)
    cache = prepare_cache(
        dataset,
        Source(source[0], source[1:]),
        out,
        height or [512],
        options=parse_assignments(option),
        check=require_sound if check else None,
        code=digest(fingerprints([prepare_cache.__module__, reader_module(dataset)])),
        workers=workers,
    )
    by_rule = cache.table("rejects")["by_rule"]
    typer.echo(f"Prepared {len(cache)} panoramas ({data_summary.split_counts(cache)}) in {out}")
    typer.echo(data_summary.label_counts(cache))
    typer.echo(f"Left out: {(~by_rule).sum()} damaged and {by_rule.sum()} by the dataset's rules; see rejects.parquet")
    for line in (*data_summary.passed_over(cache), *data_summary.remarks(cache), *data_summary.doubts(cache)):
        typer.echo(line)
    if report:
        check_report_folder(report)  # again, since hours may have passed
        write_data_report(cache, report)
