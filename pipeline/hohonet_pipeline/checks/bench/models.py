"""Inference, from arrays to arrays. Weights do not change a network's speed, so fresh ones are timed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from hohonet.data.augment import unit_image
from hohonet.devices import DTYPES, cudnn_kernels
from hohonet.inference.engines.calibration import Calibration
from hohonet.inference.engines.engine import Pictures
from hohonet.inference.engines.loading import build_engine, name_precision
from hohonet.inference.engines.torch_engine import CudaEngine
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Network, parse_architecture
from hohonet_pipeline.checks.bench.arena import Arena, Contender
from hohonet_pipeline.checks.bench.catalogue import Work
from hohonet_pipeline.checks.bench.results import BASELINE, Row

Runner = Callable[[Pictures, Pictures | None], object]


def time_model(arena: Arena, work: Work, plan: Sequence[tuple[str, int]], rounds: int) -> list[Row]:
    """`plan` holds pairs of a precision and a batch size. The baseline is timed at each of its batch sizes."""
    config = parse_architecture(work.settings | ({"height": arena.height} if arena.height else {}))
    work, model = replace(work, title=f"{work.title} ({config.describe()})"), config.build().eval()
    rng, size = np.random.default_rng(0), (max(batch for _, batch in plan), config.height, 2 * config.height)
    images = list(rng.integers(256, size=(*size, 3), dtype=np.uint8))
    depths = list(4 * rng.random(size, np.float32)) if config.input == "rgbd" else None

    def timer(run: Runner, batch: int) -> Callable[[], float]:
        return arena.timer(partial(run, images[:batch], depths and depths[:batch]))

    default = name_precision("auto", arena.device) if config.is_compilable else "fp32"
    wanted = sorted({(batch, default if precision == "auto" else precision) for precision, batch in plan})
    precisions = {name for _, name in wanted}
    ways = {name: _tuned(model, arena.device, name, images[:1], depths and depths[:1]) for name in precisions}
    plain = partial(_run_torch, model.to(arena.device), arena.device, torch.contiguous_format)
    contenders = []
    for batch in sorted({batch for batch, _ in wanted}):
        contenders.append(Contender(work, BASELINE, timer(plain, batch), batch, batch))
        for name in (name for size, name in wanted if size == batch):
            if way := ways[name]:
                title, run = way
                targets = (("auto", name) if name == default else (name,)) if batch == 1 else ()
                title += " (default)" if name == default else ""
                contenders.append(Contender(work, title, timer(run, batch), batch, batch, targets))
    return arena.race("models", contenders, rounds)


def _tuned(
    model: Network, device: torch.device, precision: str, images: Pictures, depths: Pictures | None
) -> tuple[str, Runner] | None:
    """What `load_engine` would choose; None where it would refuse."""
    if precision == "int8" and (device.type != "cpu" or not model.config.is_compilable):
        return None
    if "two_view" in model.config.tasks:
        tuned = Tuned(model, device, DTYPES[precision])
        return f"tuned torch, {precision}", partial(_run_torch, tuned, device, torch.channels_last)
    engine = build_engine(model, device, precision, Calibration.of(images, depths))
    if isinstance(engine, CudaEngine):
        # One call compiles it, so that it describes itself as it will be timed.
        engine.compile_after = 0
        engine(images, depths)
    return engine.describe(), engine


def _run_torch(
    model: Network,
    device: torch.device,
    order: torch.memory_format,
    images: Pictures,
    depths: Pictures | None,
) -> object:
    """For two views, each picture is paired with itself."""
    x = unit_image(torch.from_numpy(np.stack(images)).to(device))
    x = x if depths is None else torch.cat([x, torch.from_numpy(np.stack(depths)).to(device)[:, None]], dim=1)
    x = x.contiguous(memory_format=order)
    inputs = (x, x, torch.ones(len(x), 3, device=device)) if "two_view" in model.config.tasks else (x,)
    with torch.inference_mode(), cudnn_kernels(device, search=True):
        return [value.cpu() for value in model(*inputs).values()]
