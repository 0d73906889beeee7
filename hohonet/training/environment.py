"""How a training uses its machine. None of this is a part of the experiment, so a change retrains nothing."""

import os
from typing import Self

from pydantic import NonNegativeFloat, PositiveInt

from hohonet.settings import Settings


class Environment(Settings):
    HOHONET_SNAPSHOT_SECONDS: NonNegativeFloat = 300
    HOHONET_CHECKPOINT_ACTIVATIONS: bool = False
    HOHONET_TRAIN_PROCESSES: PositiveInt = 1

    @classmethod
    def read(cls) -> Self:
        values = {name: os.environ.get(name, "").strip() for name in cls.model_fields}
        return cls.parse({name: value for name, value in values.items() if value}, "environment")
