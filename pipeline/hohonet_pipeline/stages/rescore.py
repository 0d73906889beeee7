"""Score an experiment's models for a row of `reuses`. DVC needs a stage of its own, as its models have another key."""

from hohonet_pipeline.stages import score


class Plan(score.Plan):
    """As for any row."""


run = score.run
