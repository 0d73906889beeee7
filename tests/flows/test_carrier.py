import os
import signal
from concurrent.futures import wait

from hohonet_pipeline.flows.transport import Carrier


def carried(carrier, *call):
    steps = carrier.carry(*call)
    try:
        while True:
            wait([next(steps)])
    except StopIteration as end:
        return end.value


def test_a_killed_carrier_is_replaced():
    carrier = Carrier()
    first = carried(carrier, os.getpid)
    os.kill(first, signal.SIGKILL)
    assert carried(carrier, os.getpid) not in (first, os.getpid())
