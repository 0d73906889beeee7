"""One of the processes that `torchrun.launch` starts."""

import os
import sys
from pathlib import Path

from hohonet.parallel import end_with_parent
from hohonet_pipeline.core.orphans import kill_family
from hohonet_pipeline.core.process import plain_errors, set_up


def main() -> None:
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # torchrun's goes to its log, which users need not read
    end_with_parent(sys.stdin.fileno(), kill_family)
    set_up()
    with plain_errors():
        from hohonet_pipeline.stages import train
        from hohonet_pipeline.stages.reads import watching

        plan = train.Plan.model_validate_json(Path(sys.argv[1]).read_bytes())
        with watching(plan.stage, plan.code):
            train.run(plan)


if __name__ == "__main__":
    main()
