"""Opening a checkpoint, whoever wrote it."""

import pickle
from argparse import Namespace
from importlib import import_module
from pathlib import Path

import torch
from pydantic import ValidationError

from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import load_checkpoint, restore
from hohonet.models.network import ARCHITECTURES, Network
from hohonet.models.released import find_states


def load_model(path: Path | str) -> Network:
    """The network in our `.safetensors` or in an authors' `.pth`, in eval mode and float32, on the CPU."""
    path = Path(path)
    if not path.is_file():
        raise HohonetError(f"there is no checkpoint file at {path}")
    return load_checkpoint(path) if path.suffix.lower() == ".safetensors" else _load_released(path)


def _load_released(path: Path) -> Network:
    try:
        with torch.serialization.safe_globals([Namespace]):  # scripts save their arguments; it holds no code
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError, ValueError):
        raise HohonetError(f"{path} is cut short, is not a checkpoint, or holds more than plain weights") from None
    for authors in map(import_module, plugins.parts(ARCHITECTURES, "released")):
        states = find_states(content, authors.recognises)
        if len(states) > 1:
            raise HohonetError(f"{path} holds several networks, under {' and '.join(states)}; save one by itself")
        for state in states.values():
            try:
                config, weights = authors.convert(state)
                return restore(config, weights, path)
            except (KeyError, ValidationError):
                raise HohonetError(f"{path} holds a variant that is not in the paper, such as HarDNet") from None
    raise HohonetError(f"{path} holds neither HoHoNet nor HorizonNet as their authors released them")
