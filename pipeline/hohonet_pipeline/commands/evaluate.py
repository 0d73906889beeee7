"""`hohonet evaluate`."""

from pathlib import Path
from typing import Annotated

import typer


def evaluate(
    data: Annotated[Path, typer.Option(help="A cache, from `hohonet prepare`.")],
    weights: Annotated[Path | None, typer.Option(help="Our checkpoint, or the authors'.")] = None,
    predictions: Annotated[Path | None, typer.Option(help="A folder of another method's saved outputs.")] = None,
    task: Annotated[str | None, typer.Option(help="depth, semantic, layout or two_view.")] = None,
    split: Annotated[list[str] | None, typer.Option(help="A split, or `all`; repeatable. [default: test]")] = None,
    protocol: Annotated[list[str] | None, typer.Option(help="Repeatable; by default the task's first.")] = None,
    align: Annotated[bool, typer.Option("--align", help="Level each picture first (depth only).")] = False,
    height: Annotated[int | None, typer.Option(help="At which saved predictions are scored.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for scores.parquet and gallery.jpg.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Score a checkpoint, or saved predictions, on any cache."""
    from hohonet.data.cache import Cache
    from hohonet.data.images import write_image
    from hohonet.errors import HohonetError
    from hohonet.files import atomic
    from hohonet.inference.gallery import make_gallery
    from hohonet.models.loading import load_model
    from hohonet.tasks.saved import SavedPredictions
    from hohonet.tasks.summary import OVERALL, make_summary
    from hohonet.training.evaluator import evaluate as evaluate_model

    cache = Cache(data)
    if weights and not predictions:
        model = load_model(weights)
    elif predictions and not weights:
        model = SavedPredictions(predictions, task, height or min(512, max(cache.heights)))
    else:
        raise HohonetError("give either --weights or --predictions")
    task = (task or model.config.tasks[0]).lower().replace("-", "_")
    summary, gallery = make_summary(task), make_gallery(task)
    on_example = gallery.add if out else None
    scores = evaluate_model(
        model, cache, task, split or ["test"], protocol or [], align=align, device=device, on_example=on_example
    )
    for name, part in scores.groupby("protocol", sort=False):
        typer.echo(f"{task}, protocol {name}: {summary.protocols[name]}")
        for estimate in (estimate for estimate in summary.estimates(part) if estimate.stratum == OVERALL):
            metric = estimate.metric
            value, low, high = (f"{number:.{metric.digits}f}" for number in (estimate.value, *estimate.interval))
            interval = "" if low == "nan" else f"95%: {low} to {high}, "
            typer.echo(f"  {metric.title}: {value}{metric.unit}  ({interval}n = {estimate.n})")
    if out:
        with atomic(out / "scores.parquet") as temporary:
            scores.to_parquet(temporary, index=False)
        write_image(out / "gallery.jpg", gallery.picture())
