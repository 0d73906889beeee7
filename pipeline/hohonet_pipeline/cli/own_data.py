"""The commands that prepare, train and score outside DVC, on data of the user's choice."""

from pathlib import Path
from typing import Annotated

import typer


def prepare(
    dataset: Annotated[str, typer.Argument(help="A dataset's name, such as zind; folder for your own pictures.")],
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
    from hohonet_pipeline.config.overrides import parse_assignments
    from hohonet_pipeline.core.fingerprints import fingerprints
    from hohonet_pipeline.reports import data_summary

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


def train(
    data: Annotated[Path, typer.Option(help="A folder of labelled panoramas, or a cache from `hohonet prepare`.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    experiment: Annotated[
        str | None, typer.Argument(help="An experiment or template of params.yaml, or several, as in layout,modern.")
    ] = None,
    init: Annotated[Path | None, typer.Option(help="Our checkpoint, or the authors', to fine-tune.")] = None,
    split: Annotated[list[str] | None, typer.Option(help="A split to train on, or `all`; repeatable.")] = None,
    change: Annotated[list[str] | None, typer.Option("--set", "-S", help="Such as recipe.steps=500.")] = None,
    profile: Annotated[str | None, typer.Option(help="By default the one that params.yaml picks.")] = None,
    params: Annotated[Path, typer.Option(help="The file that holds the experiment.")] = Path("params.yaml"),
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Train or fine-tune one network, outside DVC. The same command resumes a training that was stopped."""
    from hohonet.errors import HohonetError
    from hohonet_pipeline.cli.training import train_one
    from hohonet_pipeline.config.overrides import parse_assignments
    from hohonet_pipeline.config.study import Study

    if not experiment and not init:
        raise HohonetError("name an experiment of params.yaml, such as layout, or give --init WEIGHTS to fine-tune")
    settings = Study(params, profile).settings(*map(str.strip, experiment.split(","))) if experiment else {}
    changes = parse_assignments(change) | ({"train_on": split} if split else {})
    train_one(experiment or out.stem, settings, changes, data, out, init, device)


def evaluate(
    data: Annotated[Path, typer.Option(help="A folder of labelled panoramas, or a cache from `hohonet prepare`.")],
    weights: Annotated[Path | None, typer.Option(help="Our checkpoint, or the authors'.")] = None,
    predictions: Annotated[Path | None, typer.Option(help="A folder of another method's saved outputs.")] = None,
    task: Annotated[str | None, typer.Option(help="depth, semantic, layout or two_view.")] = None,
    split: Annotated[list[str] | None, typer.Option(help="A split, or `all`; repeatable. [default: test]")] = None,
    protocol: Annotated[list[str] | None, typer.Option(help="Repeatable; by default the task's first.")] = None,
    align: Annotated[bool, typer.Option("--align", help="Level each picture first (depth only).")] = False,
    height: Annotated[int | None, typer.Option(min=1, help="At which saved predictions are scored.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for scores.parquet and gallery.jpg.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Score a checkpoint, or saved predictions. Without --task, every task of the model that has labels."""
    from hohonet_pipeline.cli.evaluation import evaluate_one

    for line in evaluate_one(
        data,
        weights=weights,
        predictions=predictions,
        task=task,
        splits=split or ["test"],
        protocols=protocol or [],
        align=align,
        height=height,
        out=out,
        device=device,
    ):
        typer.echo(line)
