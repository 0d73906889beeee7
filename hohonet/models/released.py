"""Reading weights as their authors released them: finding them inside any wrapper, and renaming their keys."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence

import torch
from torch import Tensor

from hohonet.models.network import Architecture

State = Mapping[str, Tensor]

# DataParallel and torch.compile add these to a name, wherever in the network they were applied.
INSERTED = re.compile(r"(?<![^.])((module|_orig_mod)\.)+")
# Dictionaries within dictionaries, and modules within modules, that are looked through.
MOST_LEVELS = 4
AVERAGED = re.compile(r"(?<![a-z])(ema|swa|avg|average)", re.IGNORECASE)


class Released(ABC):
    """Reads the files that a method's authors released. A method that defines one opens in `load_model`."""

    @abstractmethod
    def recognises(self, state: State) -> bool:
        """Whether these weights, under the authors' names, are of this method."""

    @abstractmethod
    def convert(self, state: State) -> tuple[Architecture, dict[str, Tensor]]:
        """The settings that the weights' shapes imply, and the weights under our names."""


def rename(state: State, rules: Sequence[tuple[str, str]]) -> dict[str, Tensor]:
    """Apply each (pattern, replacement) in turn to every key."""
    renamed = {}
    for key, value in state.items():
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        renamed[key] = value
    return renamed


def resnet_name(state: State, prefix: str) -> str:
    """Which ResNet lies under `prefix`."""
    if f"{prefix}layer1.0.conv3.weight" in state:
        return "resnet101" if f"{prefix}layer3.6.conv1.weight" in state else "resnet50"
    return "resnet34" if f"{prefix}layer1.2.bn1.weight" in state else "resnet18"


def find_states(content: object, recognises: Callable[[State], bool]) -> dict[str, State]:
    """The different networks that `content` holds, each under its place there, with the authors' own names.

    A running average that is saved beside the network is passed over.
    """
    found = {
        place + prefix: state
        for place, saved in _dictionaries(content, "", MOST_LEVELS)
        for prefix, state in _under_each_prefix(saved)
        if recognises(state)
    }
    if "state_dict/" in found:  # by custom, this is the network itself
        return {"state_dict/": found["state_dict/"]}
    found = {place: state for place, state in found.items() if not AVERAGED.search(place)} or found
    first = next(iter(found), "")
    return {place: state for place, state in found.items() if place == first or not _same(state, found[first])}


def _dictionaries(content: object, place: str, levels: int) -> Iterator[tuple[str, State]]:
    if isinstance(content, dict) and levels:
        yield place, {INSERTED.sub("", str(key)): value for key, value in content.items() if torch.is_tensor(value)}
        for key, value in content.items():
            yield from _dictionaries(value, f"{place}{key}/", levels - 1)


def _under_each_prefix(saved: State) -> Iterator[tuple[str, State]]:
    """Such as Lightning's `model.`. What lies outside the prefix, like a loss's weights, is not the network's."""
    states: dict[str, dict[str, torch.Tensor]] = {}
    for key, value in saved.items():
        parts = key.split(".", MOST_LEVELS)
        for level in range(len(parts)):
            states.setdefault("".join(f"{part}." for part in parts[:level]), {})[".".join(parts[level:])] = value
    yield from states.items()


def _same(first: State, second: State) -> bool:
    return first.keys() == second.keys() and all(torch.equal(value, second[key]) for key, value in first.items())
