"""`hohonet predict`."""

from pathlib import Path
from typing import Annotated

import typer

from hohonet_pipeline.commands.outcomes import echo_outcomes


def predict(
    images: Annotated[list[Path], typer.Argument(help="Panoramas, or folders of them.", show_default=False)],
    weights: Annotated[list[Path], typer.Option(help="Our checkpoint, or the authors'; repeat it for more tasks.")],
    out: Annotated[Path, typer.Option(help="The folder for NAME.depth.png, NAME.layout.txt and the rest.")],
    camera_height: Annotated[
        float | None, typer.Option(help="In metres; sets a layout's scale. [default: 1.6]")
    ] = None,
    precision: Annotated[str, typer.Option(help="auto, fp32, bf16 or fp16.")] = "auto",
    align: Annotated[str, typer.Option(help="auto levels a tilted picture first; off does not.")] = "auto",
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Predict depth, classes or the room's layout for your own panoramas."""
    from hohonet.inference.batch import predict_files
    from hohonet.inference.predictor import Predictor

    predictors = [Predictor(path, precision, align, device) for path in weights]
    echo_outcomes(predict_files(predictors, images, out, camera_height), "predicted")
