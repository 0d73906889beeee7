"""Running one stage from the plan that `resolve` wrote for it."""

import json
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet.files import digest, write_text
from hohonet_pipeline.core.fingerprints import modules_in, require_unchanged
from hohonet_pipeline.stages.plan import EMPTY_CURVE
from hohonet_pipeline.stages.reads import code_run, watching

PLACEHOLDERS = {".json": "{}\n", ".csv": EMPTY_CURVE}


def run_stage(path: Path, forced_at: float | None = None) -> None:
    if not path.is_file():
        raise HohonetError(f"there is no plan at {path}; `dvc repro resolve` writes it")
    planned = json.loads(path.read_bytes())
    if reason := planned.get("not_run"):
        _write_placeholders(map(Path, planned["outputs"]), reason)
        print(f"Not run: {reason}")
        return
    # Once all of it is loaded and checked, no edit can reach this process. Its workers load theirs later.
    code, name = planned["code"], f"{path.parent.name}/{path.stem}"
    require_unchanged(code)
    with watching(name, code):
        for module in modules_in(code):
            import_module(module)
        require_unchanged(code)
        stage = import_module(planned["stage"])
        if stage.__name__.endswith(".train"):
            from hohonet_pipeline.stages.foresight import refuse_overlapping_scores

            refuse_overlapping_scores(path)
        about = {"stage": name, "code": code, "identity": digest(planned), "forced_at": forced_at}
        stage.run(stage.Plan.model_validate(planned["plan"] | about))
        ran = code_run(code)
    require_unchanged(ran)
    require_unchanged({file: fingerprint for file, fingerprint in code.items() if file in ran})


def _write_placeholders(outputs: Iterable[Path], reason: str) -> None:
    """DVC wants every output, even of a stage that has nothing to work on."""
    for output in outputs:
        if output.suffix in PLACEHOLDERS:
            write_text(output, PLACEHOLDERS[output.suffix])
        else:
            write_text(output / "not-run.txt", f"{reason}\n")
