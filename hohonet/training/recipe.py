"""How a network is trained. The defaults are the paper's for depth."""

import math
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hohonet.data.augment import Augmentation
from hohonet.settings import Settings


class Recipe(Settings):
    """A training's length, optimiser, learning rate and augmentation: an experiment's `recipe` in params.yaml."""

    epochs: PositiveInt = 60
    steps: PositiveInt | None = None  # instead of epochs: a budget that does not grow with the data
    batch: PositiveInt = 4
    optimiser: Literal["adam", "adamw", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-4
    schedule: Literal["polynomial", "cosine"] = "polynomial"
    decay_power: NonNegativeFloat = 0.9  # of the polynomial schedule; 0 keeps the rate constant
    warmup: float = Field(0.0, ge=0, lt=1)  # the share of steps over which the rate first rises
    weight_decay: NonNegativeFloat = 0.0  # never on normalisation layers or biases
    clip_gradient: PositiveFloat | None = None
    average: float = Field(0.0, ge=0, le=1)  # the last share of steps, whose mean weights are the result
    freeze_statistics: bool = False  # batch normalisation keeps those that it starts with
    gradient_loss: NonNegativeFloat = 0.0  # the weight of a loss on depth's slopes and edges
    augment: Augmentation = Augmentation()
    pretrained: bool = True
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    seed: NonNegativeInt = 0
    # For a training that starts from given weights.
    fresh_rate: PositiveFloat = 1.0  # times the learning rate, for the parts that are not given
    keep_initial: float = Field(0.0, ge=0, lt=1)  # their share in the result

    def total_steps(self, steps_per_epoch: int) -> int:
        """The training's length in steps: `steps` if that is set, and otherwise all of its epochs'."""
        return self.steps or self.epochs * steps_per_epoch

    def rate(self, step: int, steps_per_epoch: int) -> float:
        """The learning rate. As in the paper it falls once an epoch; under a budget of steps, at every step."""
        done = step / self.steps if self.steps else step // steps_per_epoch / self.epochs
        rise = min(1.0, (step + 1) / max(1.0, self.warmup * self.total_steps(steps_per_epoch)))
        fall = math.cos(done * math.pi / 2) ** 2 if self.schedule == "cosine" else (1 - done) ** self.decay_power
        return self.learning_rate * rise * fall
