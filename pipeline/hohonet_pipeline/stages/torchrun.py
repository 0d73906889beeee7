"""Running a train stage on several GPUs of one machine."""

import os
import subprocess
import sys
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.parallel import cores
from hohonet_pipeline.stages.plan import StagePlan

# Any free port, so that several trainings can run side by side.
LOOPBACK = ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")


def launch(plan: StagePlan, processes: int, log: Path) -> None:
    """`log` gets torchrun's own messages. The processes watch the pipe, which closes however this one ends."""
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        *LOOPBACK,
        f"--nproc-per-node={processes}",
        "--no-python",
    ]
    write_text(handed := log.with_suffix(".plan"), plan.model_dump_json())  # it may be too long for an argument
    each = [sys.executable, "-Pum", "hohonet_pipeline.cli.train_rank", str(handed)]
    share = max(1, cores() // processes)
    threads = min(share, int(os.environ.get("OMP_NUM_THREADS") or share))
    limits = {"HOHONET_CORES": str(share), "OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    with (
        log.open("wb") as file,
        subprocess.Popen([*torchrun, *each], stdin=subprocess.PIPE, stderr=file, env=os.environ | limits) as process,
    ):
        if process.wait():
            raise HohonetError(f"training on {processes} processes failed: see above, or torchrun's report in {log}")
    log.unlink()
    handed.unlink()
