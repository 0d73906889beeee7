"""`hohonet merge`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hohonet_pipeline.commands.outcomes import FieldOfView

POSE_HELP = "Roughly where B was taken: metres to A's right, metres ahead of A, and degrees turned to the left."
POINT_HELP = "Instead of --pose, twice: one spot on the floor, as its pixel in A and then in B."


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
    from hohonet.errors import HohonetError
    from hohonet.inference.merge import merge_panoramas
    from hohonet.inference.rough_pose import parse_pose, pose_from_pixels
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
