"""What is asked of a night."""

from datetime import UTC, datetime

from pydantic import NonNegativeInt

from hohonet.errors import HohonetError
from hohonet.settings import Settings
from hohonet_pipeline.checks.nightly.records import Folder
from hohonet_pipeline.checks.nightly.subjects import choose
from hohonet_pipeline.config.study import Study


class Request(Settings):
    profile: str | None = None
    seed: NonNegativeInt | None = None
    accept: bool = False
    stored: bool = False
    experiments: tuple[str, ...] = ()

    def tonights_seed(self) -> int:
        return int(f"{datetime.now(UTC):%Y%m%d}") if self.seed is None else self.seed

    def rescores(self, study: Study) -> bool:
        return self.stored or study.profile.as_published

    def study(self) -> Study:
        """Refuses a night that cannot be had, before any time is spent on it."""
        study = Study(profile=self.profile)
        if self.rescores(study):
            if self.accept or self.experiments:
                raise HohonetError(
                    f"this night holds every row of the {study.name} profile to its stored scores, so it takes "
                    "neither --accept nor --experiment. `hohonet run` renews those scores"
                )
        elif self.accept:
            choose(study, self.experiments)
        elif self.experiments:
            raise HohonetError("a night checks the experiments of its baseline; --experiment goes with --accept")
        elif not (baseline := Folder(study.name).baseline).exists():
            raise HohonetError(
                f"there is no baseline at {baseline}. On code that you trust, run "
                f"`hohonet nightly --accept --profile {study.name}` once; later nights are held to that"
            )
        return study
