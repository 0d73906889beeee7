"""Opening a checkpoint, whoever wrote it."""

import pickle
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import torch
from pydantic import ValidationError

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import load_checkpoint, restore
from hohonet.models.network import ARCHITECTURES, Architecture, Network
from hohonet.models.released import Released, find_states


def load_model(path: Path | str) -> Network:
    """The network in our `.safetensors` or in an authors' `.pth`, in eval mode and float32, on the CPU."""
    path = Path(path)
    if not path.is_file():
        raise HohonetError(f"there is no checkpoint file at {path}")
    return load_checkpoint(path) if path.suffix.lower() == ".safetensors" else _load_released(path)


def loading_modules(config: Architecture) -> list[str]:
    """The modules that `load_model` picks by name to open a file of this method, whoever wrote it."""
    tried = []
    if own := config.own_module("released", Released):
        for module, _ in _released([]):
            tried.append(module)
            if module == own:
                break
    return [*config.modules_used(), *tried]


def _released(broken: list[str]) -> Iterator[tuple[str, Released]]:
    """Each method's reader of released files, with its module. Those that fail to import are noted in `broken`.

    Methods of one file come last, since only importing one shows whether it has a reader.
    """
    methods = plugins.modules(ARCHITECTURES).values()
    in_folders = [plugins.part_of(method, "released") for method in methods]
    for module in filter(None, [*in_folders, *(one for one in methods if not plugins.part_of(one, "network"))]):
        try:
            readers = [kind() for kind in plugins.subclasses_in(module, Released)]
        except Exception as error:  # a plugin that is half written must not keep other methods' files shut
            broken.append(f"; {module} could not be asked ({type(error).__name__}: {error})")
        else:
            yield from ((module, reader) for reader in readers)


def _load_released(path: Path) -> Network:
    try:
        with torch.serialization.safe_globals([Namespace]):  # scripts save their arguments; it holds no code
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError, ValueError):
        raise HohonetError(f"{path} is cut short, is not a checkpoint, or holds more than plain weights") from None
    asked: list[str] = []
    broken: list[str] = []
    for module, authors in _released(broken):
        asked.append(module.removesuffix(".released").rpartition(".")[2])
        states = find_states(content, authors.recognises)
        if len(states) > 1:
            raise HohonetError(f"{path} holds several networks, under {' and '.join(states)}; save one by itself")
        for state in states.values():
            try:
                config, weights = authors.convert(state)
                return restore(config, weights, path)
            except (KeyError, ValidationError):
                raise HohonetError(f"{path} holds a variant of {asked[-1]} that is not in its paper") from None
    raise HohonetError(f"{path} holds no {' or '.join(asked)} network as its authors released it{''.join(broken)}")
