"""The commands that trace, show and check results."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hohonet_pipeline.flows.interrupts import stopping_on_ctrl_c


def lineage(
    table: Annotated[str, typer.Argument(help="As in results.csv, such as hohonet-1a.")],
    row: Annotated[str, typer.Argument(help="Its label in the table, or its key in params.yaml.")],
    dataset: Annotated[str | None, typer.Option(help="Only the row on this dataset.")] = None,
    protocol: Annotated[str | None, typer.Option(help="Only the cells of this protocol.")] = None,
    stratum: Annotated[str | None, typer.Option(help="Only those of this stratum, such as fold2.")] = None,
    metric: Annotated[str | None, typer.Option(help="Only those of this metric, such as mae or fps.")] = None,
    profile: Annotated[str | None, typer.Option(help="By default, the one in params.yaml.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list with one object for each row.")] = False,
    remake: Annotated[bool, typer.Option("--remake", help="Train, score and time the row anew.")] = False,
) -> None:
    """Say where a number came from: its scores, checkpoints, runs, parameters, commit and data."""
    from hohonet.errors import HohonetError
    from hohonet_pipeline.checks.lineage.answer import answer, as_text
    from hohonet_pipeline.checks.lineage.finding import Query, current_profile, trace

    query, profile = Query(table, row, dataset, protocol, stratum, metric), profile or current_profile()
    rows = trace(query, profile)
    if remake:
        from hohonet_pipeline.checks.lineage import remaking

        if len(rows) > 1:
            keys = " or ".join(traced.row["key"] for traced in rows)
            raise HohonetError(f"{len(rows)} rows are called {row}; name the one to remake: {keys}")
        remaking.remake(rows[0])
        before, rows = rows[0], trace(query, profile)
        if not as_json:
            typer.echo("\n".join(remaking.differences(before, rows[0])))
            return
    answers = [answer(traced) for traced in rows]
    typer.echo(json.dumps(answers, indent=2) if as_json else "\n\n\n".join(map(as_text, answers)))


def mlflow(
    tables: Annotated[
        list[str] | None, typer.Argument(help="Tables to compare the rows of, such as hohonet-2.")
    ] = None,
    profile: Annotated[str | None, typer.Option(help="By default the one that params.yaml picks.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000,
) -> None:
    """Show the runs in MLflow's pages, or the rows of a table side by side.

    It serves this workspace's runs until it is stopped. With MLFLOW_TRACKING_URI set, it only prints the addresses.
    """
    from hohonet_pipeline.checks.comparing import show

    show(tables or [], profile, port)


def publish() -> None:
    """Log the runs that were kept while MLflow could not be reached."""
    from hohonet_pipeline.flows.session import require_pipeline
    from hohonet_pipeline.tracking.publishing import publish_kept

    if not (count := publish_kept()):  # `hohonet train` may have kept runs in any folder
        require_pipeline()
    typer.echo(f"Logged {count} kept run{'s' * (count != 1)}." if count else "No run is waiting.")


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
    from hohonet_pipeline.checks.nightly.running import Request
    from hohonet_pipeline.flows.server import has_shared_server, prefect_session

    if serve is not None and accept:
        raise HohonetError("a schedule that accepts every night would check nothing; run --accept by itself")
    if serve is not None and not has_shared_server():
        raise HohonetError("a schedule needs a lasting server: run `prefect server start`, and set PREFECT_API_URL")
    request = Request(profile=profile, seed=seed, accept=accept, stored=stored, experiments=tuple(experiment or ()))
    request = request.model_copy(update={"profile": request.study().name})
    with prefect_session():
        from hohonet_pipeline.checks.nightly import flow

        if serve is None:
            flow.nightly(request)
        else:
            flow.serve(request, serve)


def bench(
    out: Annotated[Path, typer.Option(help="The folder for speed.json and speed.md.")] = Path("local/bench"),
    page: Annotated[Path | None, typer.Option(help="A page whose figures to replace, such as docs/speed.md.")] = None,
    part: Annotated[list[str] | None, typer.Option(help="models, training or data; repeat for several.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="depth, layout, semantic, or a method's name.")] = None,
    precision: Annotated[list[str] | None, typer.Option(help="Of the models: auto, fp32, bf16, fp16 or int8.")] = None,
    batch: Annotated[list[int] | None, typer.Option(help="A batch size for the models.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Every precision and batch size of every model.")] = False,
    rounds: Annotated[int | None, typer.Option(help="Timings of each way; by default 2 to 7.")] = None,
    height: Annotated[int | None, typer.Option(help="A picture height other than the papers'.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    clock: Annotated[str, typer.Option(help="wall; or cpu, with OMP_NUM_THREADS=1, on a busy machine.")] = "wall",
) -> None:
    """Time the models, a training step and the data operations against a plain baseline."""
    from hohonet.files import write_json, write_text
    from hohonet_pipeline.checks.bench.results import check_page, markdown, require_room, update_page
    from hohonet_pipeline.checks.bench.running import Bench, run_bench

    lists = {"part": part, "model": model, "precision": precision, "batch": batch}
    choices = {"full": full, "rounds": rounds, "height": height, "device": device, "clock": clock}
    settings = Bench.parse({name: values or () for name, values in lists.items()} | choices, "bench")
    # Minutes of timing must not end in a wrong path.
    if page:
        check_page(page)
    require_room(out)
    out.mkdir(parents=True, exist_ok=True)
    results = run_bench(settings)
    write_json(out / "speed.json", results.model_dump(mode="json"))
    write_text(out / "speed.md", markdown(results))
    if page:
        update_page(page, results)
    typer.echo(f"{markdown(results)}\nWrote speed.json and speed.md in {out}")
