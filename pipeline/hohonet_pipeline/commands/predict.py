"""`hohonet predict`."""

from pathlib import Path
from typing import Annotated

import typer

from hohonet_pipeline.commands.outcomes import FieldOfView, echo_aside, echo_outcomes

WEIGHTS_HELP = "Our checkpoint, or the authors'; repeat it for more tasks. [default: the starter]"
OUTPUTS_HELP = "Any of depth, semantic, layout, json, preview, svg, ply and glb, with commas between. [default: all]"
DEPTH_HELP = "For an RGB-D model: a depth file, or a folder of them. [default: NAME.depth.png beside each picture]"


def predict(
    images: Annotated[list[Path], typer.Argument(help="Panoramas, or folders of them.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder for NAME.depth.png and the rest.")] = Path("out"),
    weights: Annotated[list[Path] | None, typer.Option(help=WEIGHTS_HELP)] = None,
    outputs: Annotated[list[str] | None, typer.Option(metavar="KINDS", help=OUTPUTS_HELP)] = None,
    camera_height: Annotated[
        float | None, typer.Option(help="In metres; sets a layout's scale. [default: 1.6]")
    ] = None,
    depth: Annotated[Path | None, typer.Option(help=DEPTH_HELP)] = None,
    depth_units: Annotated[float, typer.Option(help="Units per metre in 16-bit depth files that are read.")] = 1000,
    precision: Annotated[
        str, typer.Option(help="auto, fp32, bf16, fp16, or int8 calibrated on your pictures.")
    ] = "auto",
    align: Annotated[str, typer.Option(help="auto levels a tilted picture first; off does not.")] = "auto",
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    field_of_view: FieldOfView = None,
) -> None:
    """Predict depth, classes and the room's layout for your own panoramas."""
    from hohonet.data.picture_files import list_pictures
    from hohonet.inference.batch import Batch
    from hohonet.inference.outputs import ENDINGS
    from hohonet.inference.predictor import Predictor
    from hohonet.inference.sensor_depth import DEPTH_ENDINGS, SensorDepth
    from hohonet_pipeline.standalone.default_weights import default_weights

    pictures, sensor = list_pictures(images, ENDINGS + DEPTH_ENDINGS, echo_aside), SensorDepth(depth, depth_units)
    predictors = [Predictor(path, precision, align, device) for path in weights or [default_weights()]]
    batch = Batch(predictors, outputs or (), camera_height, sensor, field_of_view)
    if precision == "int8":
        batch.calibrate(pictures)
    for predictor, tasks in batch.tasks.items():
        typer.echo(f"{', '.join(tasks)} from {predictor.path} ({predictor.engine.describe()})", err=True)
        if cost := predictor.engine.accuracy_cost:
            typer.echo(f"  {cost}", err=True)
    echo_outcomes(batch.run(pictures, out), "predicted")
