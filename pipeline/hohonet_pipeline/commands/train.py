"""`hohonet train`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    experiment: Annotated[str, typer.Argument(help="An experiment or template of params.yaml, such as layout.")],
    data: Annotated[Path, typer.Option(help="A cache, from `hohonet prepare`.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    split: Annotated[list[str] | None, typer.Option(help="A split to train on, or `all`; repeatable.")] = None,
    change: Annotated[list[str] | None, typer.Option("--set", "-S", help="Such as recipe.steps=500.")] = None,
    profile: Annotated[str | None, typer.Option(help="By default the one that params.yaml picks.")] = None,
    params: Path = Path("params.yaml"),
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Train one network on any cache, outside DVC. The same command resumes a training that was stopped."""
    from hohonet_pipeline.single_training import train_one
    from hohonet_pipeline.study.loading import Study
    from hohonet_pipeline.study.overrides import merge, parse_assignments

    settings = merge(Study(params, profile).settings(experiment), parse_assignments(change))
    run_id = train_one(experiment, settings | ({"train_on": split} if split else {}), data, out, device)
    typer.echo(f"Wrote {out}; its MLflow run is {run_id}")
