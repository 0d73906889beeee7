"""`hohonet bench`."""

from pathlib import Path
from typing import Annotated

import typer


def bench(
    out: Annotated[Path, typer.Option(help="The folder for speed.json and speed.md.")] = Path("local/bench"),
    page: Annotated[Path | None, typer.Option(help="A page whose figures to replace, such as docs/speed.md.")] = None,
    part: Annotated[list[str] | None, typer.Option(help="models, training or data; repeat for several.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="depth, layout, semantic, horizonnet and so on.")] = None,
    precision: Annotated[list[str] | None, typer.Option(help="Of the models: auto, fp32, bf16, fp16 or int8.")] = None,
    batch: Annotated[list[int] | None, typer.Option(help="A batch size for the models.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Every precision and batch size of every model.")] = False,
    rounds: Annotated[int | None, typer.Option(help="Timings of each contender; by default 2 to 7.")] = None,
    height: Annotated[int | None, typer.Option(help="A picture height other than the papers'.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    clock: Annotated[str, typer.Option(help="wall; or cpu, with OMP_NUM_THREADS=1, on a busy machine.")] = "wall",
) -> None:
    """Time the models, a training step and the data operations against a plain baseline."""
    from hohonet.files import write_json, write_text
    from hohonet_pipeline.bench.report import check_page, markdown, require_room, update_page
    from hohonet_pipeline.bench.running import Bench, run_bench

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
