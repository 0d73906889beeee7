"""Who is let in, and when, however the threads happen to arrive."""

import threading
from pathlib import Path
from queue import Empty, SimpleQueue

import pytest

from hohonet_pipeline.flows.jobs import Job, Resources, Room


class Door:
    def __init__(self, cores, upstream):
        self.room, self.entered = Room(Resources(cores, 0, 0), upstream), SimpleQueue()

    def ask(self, name, kind, steps=0, cores=1):
        def enter():
            self.room.enter(Job(name, [], Path(), [], [], kind, 1, steps), Resources(cores, 0, 0))
            self.entered.put(name)

        threading.Thread(target=enter, daemon=True).start()

    def assert_lets_in(self, *names):
        assert {self.entered.get(timeout=30) for _ in names} == set(names)
        with pytest.raises(Empty):
            self.entered.get(timeout=0.05)


def test_the_longest_training_starts_first_though_it_asks_last_and_a_score_goes_before_the_next():
    door = Door(1, {"data": set(), "short": {"data"}, "long": {"data"}, "score": {"long"}})
    door.room.leave("data", is_done=True)
    door.ask("short", "train", steps=10)
    door.assert_lets_in()
    door.ask("long", "train", steps=99)
    door.assert_lets_in("long")
    door.room.leave("long", is_done=True)
    door.assert_lets_in()
    door.ask("score", "score")
    door.assert_lets_in("score")
    door.room.leave("score", is_done=False)
    door.assert_lets_in("short")


def test_nothing_passes_a_waiting_timing_and_what_a_failure_holds_back_is_not_waited_for():
    door = Door(2, {"busy": set(), "data": set(), "speed": {"data"}, "small": {"data"}, "held": {"busy"}})
    door.ask("busy", "")
    door.ask("data", "")
    door.assert_lets_in("busy", "data")
    door.room.leave("data", is_done=True)
    door.ask("small", "")
    door.ask("speed", "speed", cores=2)
    door.assert_lets_in()
    door.room.leave("busy", is_done=False)
    door.assert_lets_in("speed")
    door.room.close()
    door.assert_lets_in("small")
