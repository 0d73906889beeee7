"""Counting cores, memory and GPUs, so that a stage waits until there is room for it."""

import threading
from collections.abc import Mapping

from hohonet_pipeline.flows.jobs import Job, Resources


class Room:
    """Shares `whole` among the jobs that ask, by their priority. Any thread may call it.

    `upstream` gives the stages that each one needs. When a stage is done, those that it frees all ask at about the same
    time. Nothing is let in until each has been heard, or the quickest thread would win, and not the longest training.
    """

    def __init__(self, whole: Resources, upstream: Mapping[str, set[str]]) -> None:
        self._whole, self._order = whole, {name: number for number, name in enumerate(upstream)}
        self._unheard = dict(upstream)
        self._done: set[str] = set()
        self._waiting: list[tuple[Job, Resources, threading.Event]] = []
        self._taken: dict[str, Resources] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def enter(self, job: Job, share: Resources) -> None:
        """Wait until `share` is free, and take it. It also returns once the room is closed."""
        admitted = threading.Event()
        with self._lock:
            if self._is_closed:
                return
            del self._unheard[job.name]
            self._waiting.append((job, share, admitted))
            self._waiting.sort(key=lambda entry: (entry[0].priority, self._order[entry[0].name]))
            self._admit_one()
        admitted.wait()
        with self._lock:  # each lets the next in, so they start in order
            self._admit_one()

    def leave(self, name: str, is_done: bool) -> None:
        """Give back what a stage took, if anything. Every stage calls this, whether or not it entered."""
        with self._lock:
            self._unheard.pop(name, None)
            self._taken.pop(name, None)
            if is_done:
                self._done.add(name)
            self._admit_one()

    def close(self) -> None:
        """End all waiting."""
        with self._lock:
            self._is_closed = True
            for _, _, admitted in self._waiting:
                admitted.set()

    def _admit_one(self) -> None:
        if any(needed <= self._done for needed in self._unheard.values()):
            return
        free = self._whole
        for share in self._taken.values():
            free -= share
        for number, (job, share, admitted) in enumerate(self._waiting):
            if free.covers(share):
                del self._waiting[number]
                self._taken[job.name] = share
                admitted.set()
                return
            if job.kind == "speed":  # it needs the whole machine, and would starve if others went ahead
                return
