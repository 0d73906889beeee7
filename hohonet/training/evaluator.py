"""The one evaluation loop."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import torch

from hohonet.data.cache import Cache
from hohonet.devices import pick_device, to_device
from hohonet.errors import HohonetError
from hohonet.models.network import Network
from hohonet.progress import track
from hohonet.tasks.scorer import scorer_class
from hohonet.tasks.summary import make_summary

FORMAT_VERSION = 1
PIXELS_PER_BATCH = 512 * 1024
EXAMPLES = 4


def evaluate(
    model: Network,
    cache: Cache,
    task: str,
    splits: Sequence[str] = ("test",),
    protocols: Sequence[str] = (),
    *,
    device: str = "auto",
    on_example: Callable[[Any, Any], None] | None = None,
) -> pd.DataFrame:
    """One row per sample and protocol, computed in float32.

    `on_example` is given the case and the first protocol's prediction of a few samples, evenly spaced and not picked.
    """
    protocols = make_summary(task).check_protocols(protocols)
    if not scorer_class(task).accepts(model.config):
        raise HohonetError(f"this model predicts {' and '.join(model.config.tasks)}, not {task}")
    target = pick_device(device)
    to_device(model.eval(), target)
    scorer = scorer_class(task)(model, target)
    items = scorer.items(cache, splits)
    examples = {(2 * number + 1) * len(items) // (2 * EXAMPLES) for number in range(EXAMPLES)}
    size = max(1, PIXELS_PER_BATCH // (2 * model.config.height**2))
    starts = range(0, len(items), size)

    rows = []
    # cuDNN would otherwise round convolutions to TF32.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for start in track(starts, f"Scoring {task}", len(starts)):
            cases = [scorer.load(cache, item) for item in items[start : start + size]]
            for number, (case, outputs) in enumerate(zip(cases, scorer.run(cases), strict=True), start):
                for protocol in protocols:
                    prediction = scorer.decode(case, outputs, protocol)
                    rows.append(
                        scorer.identify(case) | {"protocol": protocol} | scorer.score(case, prediction, protocol)
                    )
                    if on_example and number in examples and protocol == protocols[0]:
                        on_example(case, prediction)
    scores = pd.DataFrame(rows)
    scores.attrs = {"format_version": FORMAT_VERSION, "task": task}
    return scores
