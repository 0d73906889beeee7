"""`hohonet nightly`."""

from typing import Annotated

import typer

from hohonet_pipeline.interrupts import stopping_on_ctrl_c


@stopping_on_ctrl_c()
def nightly(
    accept: Annotated[bool, typer.Option("--accept", help="Measure a new baseline on the code as it is.")] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the fresh trainings; by default the date.")] = None,
    profile: Annotated[str | None, typer.Option(help="By default the one that params.yaml picks.")] = None,
    experiment: Annotated[
        list[str] | None, typer.Option(help="With --accept: one to hold, in place of the usual three; repeatable.")
    ] = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Score the stored checkpoints again, as the paper profile does.")
    ] = False,
    serve: Annotated[
        str | None, typer.Option(metavar="CRON", help="Run on this schedule (UTC) of the server at PREFECT_API_URL.")
    ] = None,
) -> None:
    """Compute scores, trainings and speed again, and fail if they have left the baseline."""
    from hohonet.errors import HohonetError
    from hohonet_pipeline.flows.server import has_shared_server, prefect_session
    from hohonet_pipeline.nightly.request import Request

    if serve is not None and accept:
        raise HohonetError("a schedule that accepts every night would check nothing; run --accept by itself")
    if serve is not None and not has_shared_server():
        raise HohonetError("a schedule needs a lasting server: run `prefect server start`, and set PREFECT_API_URL")
    request = Request(profile=profile, seed=seed, accept=accept, stored=stored, experiments=tuple(experiment or ()))
    request = request.model_copy(update={"profile": request.study().name})
    with prefect_session():
        from hohonet_pipeline.nightly import flow

        if serve is None:
            flow.nightly(request)
        else:
            flow.serve(request, serve)
