"""The commands `predict`, `merge`, `align` and `export`. Each imports its work late, so that `--help` is quick."""

import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hohonet.errors import HohonetError

if TYPE_CHECKING:
    from hohonet.data.picture_files import Outcome

STARTER = Path("starter/starter.safetensors")

FIELD_OF_VIEW_HELP = "Degrees, such as 360x100, of pictures that are not the whole sphere and have no tags that say so."
FieldOfView = Annotated[str | None, typer.Option(metavar="ACROSSxDOWN", help=FIELD_OF_VIEW_HELP)]
WEIGHTS_HELP = "Our checkpoint, or the authors'; repeat it for more tasks. [default: the starter]"
OUTPUTS_HELP = "Any of depth, semantic, layout, json, preview, svg, ply and glb, with commas between. [default: all]"
DEPTH_HELP = "For an RGB-D model: a depth file, or a folder of them. [default: NAME.depth.png beside each picture]"
POSE_HELP = "Roughly where B was taken: metres to A's right, metres ahead of A, and degrees turned to the left."
POINT_HELP = "Instead of --pose, twice: one spot on the floor, as its pixel in A and then in B."


def default_weights() -> Path:
    """The starter model's file: in the workspace around the current folder, or else in this code's checkout."""
    here = Path.cwd()
    for root in (here, *here.parents, Path(__file__).resolve().parents[3]):
        if (root / STARTER).is_file():
            return root / STARTER
    raise HohonetError(
        "no weights were named, and the starter model has not been trained here. Train it with `make starter`, "
        "or in a workspace with `cd starter && hohonet repro` (under an hour on two cores; it needs no dataset), "
        "or name a checkpoint with --weights"
    )


def echo_aside(line: str) -> None:
    """Print a line on stderr."""
    typer.echo(line, err=True)


def echo_outcomes(outcomes: Iterable["Outcome"], verb: str) -> None:
    """Print a line for each picture, failures on stderr, and end with an error if any failed."""
    from hohonet.data.picture_files import printable

    failed = total = 0
    # The progress bar stands in for both streams, to keep lines above itself. Output sent to a file must go there.
    redirected = None if sys.stdout.isatty() else sys.stdout
    for outcome in outcomes:
        print(printable(outcome.message), file=redirected if outcome.done else sys.stderr, flush=True)
        failed, total = failed + (not outcome.done), total + 1
    if failed:
        raise HohonetError(f"{failed} of {total} pictures were not {verb}")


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
    from hohonet.inference.views import DEPTH_ENDINGS, SensorDepth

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


def merge(
    a: Annotated[Path, typer.Argument(help="A panorama. The room is given in its frame.")],
    b: Annotated[Path, typer.Argument(help="Another of the same room, from the same height.")],
    weights: Annotated[Path, typer.Option(help="PSMNet, or any layout model.")],
    out: Annotated[Path, typer.Option(help="The folder for A+B.json, .layout.txt and .plan.png.")] = Path(),
    pose: Annotated[str | None, typer.Option(metavar="X,Y,DEGREES", help=POSE_HELP)] = None,
    point: Annotated[list[str] | None, typer.Option(metavar="COLUMN,ROW,COLUMN,ROW", help=POINT_HELP)] = None,
    camera_height: Annotated[float | None, typer.Option(help="In metres; 1.6 is assumed otherwise.")] = None,
    refine: Annotated[bool, typer.Option(help="Improve the pose, or trust it as it is.")] = True,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    field_of_view: FieldOfView = None,
) -> None:
    """Make one room of two panoramas, and refine the pose between them."""
    from hohonet.inference.merge import merge_panoramas, parse_pose, pose_from_pixels
    from hohonet.models.loading import load_model

    if (pose is None) == (not point):
        raise HohonetError("say where B was taken with either --pose X,Y,DEGREES or two of --point")
    rough = pose_from_pixels(point, (a, b), camera_height, field_of_view) if point else parse_pose(pose or "")
    room = merge_panoramas(
        load_model(weights), a, b, rough, camera_height, refine=refine, device=device, field_of_view=field_of_view
    )
    paths = room.save_for([a, b], out)
    typer.echo(f"pose {room.pose.x:.3f},{room.pose.y:.3f},{math.degrees(room.pose.angle):.2f}")
    typer.echo(f"{room.layout.polygon.area:.1f} m², {len(room.layout.floor)} corners: {', '.join(map(str, paths))}")
    if not room.holds_both_cameras:
        typer.echo("warning: a camera stands outside the merged room; check the pose and the camera height", err=True)


def align(
    images: Annotated[list[Path], typer.Argument(help="Panoramas, or folders of them.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder for NAME.aligned.png and NAME.axes.txt.")],
    workers: Annotated[int | None, typer.Option(min=1, help="Processes; by default one per core.")] = None,
    field_of_view: FieldOfView = None,
) -> None:
    """Turn panoramas upright and square to their walls."""
    from hohonet.inference.aligning import align_files

    echo_outcomes(align_files(images, out, workers, field_of_view, echo_aside), "aligned")


def export(
    weights: Annotated[Path, typer.Argument(help="A checkpoint, ours or the authors'.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The file to write, ending in .onnx.")],
) -> None:
    """Write a network as ONNX, and check it against the original."""
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise HohonetError(f"--out must name a file that ends in .onnx, not {out}")
    from hohonet.inference.engines.export import export_onnx
    from hohonet.models.loading import load_model

    differences = export_onnx(load_model(weights), out)
    found = ", ".join(f"{name} {difference:.1e}" for name, difference in differences.items())
    typer.echo(f"Wrote {out}. Largest differences from the original: {found}")
