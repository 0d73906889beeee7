"""`hohonet doctor`."""

from typing import Annotated

import typer


def doctor(
    profile: Annotated[str | None, typer.Option(help="By default the one that params.yaml picks.")] = None,
) -> None:
    """Say what is missing for a profile, and the disk and time that it will take."""
    from hohonet.errors import HohonetError
    from hohonet_pipeline.diagnosis import diagnose
    from hohonet_pipeline.study.loading import Study

    problems = 0
    for finding in diagnose(Study(profile=profile)):
        typer.echo(f"{'MISSING' if finding.is_problem else 'ok':8}{finding.text}")
        problems += finding.is_problem
    if problems:
        raise HohonetError(f"{problems} missing. A table whose dataset is not set will say 'not run'")
