import os
import signal

from hohonet_pipeline.flows.transport import TransferProcess


def test_a_killed_transfer_process_is_replaced():
    process = TransferProcess()
    first = process.call(os.getpid)
    os.kill(first, signal.SIGKILL)
    assert process.call(os.getpid) not in (first, os.getpid())
