"""Refusing, before a training starts, a score that its cache's index shows to overlap it.

The training does not depend on what is read here: a change to a score's plan retrains nothing.
"""

import json
from contextlib import suppress
from pathlib import Path

from hohonet.data.cache import Cache
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture, parse_architecture
from hohonet.training.seeing import labelled, trained_on
from hohonet_pipeline.stages import score
from hohonet_pipeline.stages.plan import Member


def refuse_overlapping_scores(training_plan: Path) -> None:
    """Of the rows that score this training's models on its own cache. The score stage checks all the others."""
    training = json.loads(training_plan.read_bytes())["plan"]
    cache, config = Cache(training["cache"]), parse_architecture(training["model"])
    for path in sorted(training_plan.absolute().parents[1].glob("score/*.json")):
        values = json.loads(path.read_bytes()).get("plan", {})
        if all(values.get(name) == training[name] for name in ("models", "cache")) and not values["allow_overlap"]:
            plan = score.Plan.model_validate(values)
            for member in plan.members:
                trained = member.splits(tuple(training["train_on"]))
                if houses := _shared_houses(cache, config, trained, plan, member):
                    raise HohonetError(
                        f"{plan.name} would be scored on {' and '.join(plan.splits(member))}, and its model trained on "
                        f"{' and '.join(trained)}. Both hold the house {min(houses)}. {score.ADVICE}"
                    )


def _shared_houses(
    cache: Cache, config: Architecture, trained: list[str], plan: score.Plan, member: Member
) -> set[str]:
    houses = cache.index["house"]
    with suppress(HohonetError):  # a split that is empty is for its own stage to name
        # A task is named after its label. Asking its scorer would make a plugin's scoring code part of the training's.
        scored = labelled(cache, plan.splits(member), [plan.task])
        return set(houses.iloc[trained_on(config, cache, trained)]) & set(houses.iloc[scored])
    return set()
