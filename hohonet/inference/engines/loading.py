"""Choosing the fastest right engine for a checkpoint on this machine."""

import functools
from collections.abc import Callable
from pathlib import Path

import torch

from hohonet.devices import DTYPES, pick_device, pick_dtype
from hohonet.errors import HohonetError
from hohonet.files import sha256
from hohonet.inference.engines import cache, runtime
from hohonet.inference.engines.calibration import Calibration
from hohonet.inference.engines.engine import Engine
from hohonet.inference.engines.openvino_engine import Int8Engine, OpenVinoEngine
from hohonet.inference.engines.torch_engine import CudaEngine, TorchEngine
from hohonet.models.loading import load_model
from hohonet.models.network import Architecture, Network, parse_architecture
from hohonet.settings import unknown

PRECISIONS = ("auto", *DTYPES, "int8")


def load_engine(path: Path | str, precision: str = "auto", device: str = "auto") -> Engine:
    """The fastest engine that the checkpoint's method can take. `precision` is auto, fp32, bf16, fp16 or int8."""
    path, place = Path(path), pick_place(precision, device)
    is_auto, precision = precision == "auto", name_precision(precision, place)
    if not path.is_file():
        raise HohonetError(f"there is no checkpoint file at {path}")

    def build(model: Network, precision: str, chosen: Calibration | None = None) -> Engine:
        must_be_exact = is_auto and not model.config.is_compilable
        return build_engine(model, place, "fp32" if must_be_exact else precision, chosen)

    if not _suits_openvino(place, precision):
        return build(load_model(path), precision)
    weights = sha256(path)
    model = functools.cache(lambda: _load_unchanged(path, weights))

    def load(precision: str, chosen: Calibration | None) -> Engine:
        entry = cache.entry_path(weights, precision, chosen.fingerprint() if chosen else "")
        if restored := OpenVinoEngine.restore(entry, precision):
            return restored
        engine = build(model(), precision, chosen)
        if isinstance(engine, OpenVinoEngine):
            engine.store(entry)
        return engine

    if precision != "int8":
        return load(precision, None)
    config = _remembered_config(weights, model)
    check_int8(config, place)
    return Int8Engine(config, load)


def build_engine(
    model: Network, device: torch.device, precision: str, calibration: Calibration | None = None
) -> Engine:
    """The engine for a network in memory, with no cache. `precision` is not auto, and int8 needs its `calibration`."""
    if precision == "int8":
        check_int8(model.config, device)
    if model.config.is_compilable:
        if device.type == "cuda":
            return CudaEngine(model, device, precision)
        if _suits_openvino(device, precision):
            return OpenVinoEngine.build(model, precision, calibration if precision == "int8" else None)
    return TorchEngine(model, device, precision)


def pick_place(precision: str, device: str) -> torch.device:
    """The device to run on. int8 picks the CPU."""
    if precision not in PRECISIONS:
        raise HohonetError(unknown("precision", precision, PRECISIONS))
    return pick_device("cpu" if (precision, device) == ("int8", "auto") else device)


def name_precision(precision: str, device: torch.device) -> str:
    """What `auto` stands for on this device."""
    names = {dtype: name for name, dtype in DTYPES.items()}
    return names[pick_dtype(precision, device)] if precision == "auto" else precision


def check_int8(config: Architecture, device: torch.device) -> None:
    if device.type != "cpu":
        raise HohonetError("int8 runs on the CPU only; on a GPU use precision auto")
    if not config.is_compilable:
        raise HohonetError(f"int8 is for networks that can be compiled, not {config.name}; use precision auto")


def _load_unchanged(path: Path, weights: str) -> Network:
    """Other weights would be cached under this checksum for good."""
    model = load_model(path)
    if sha256(path) != weights:
        raise HohonetError(f"{path} was replaced while it was in use; start again")
    return model


def _remembered_config(weights: str, model: Callable[[], Network]) -> Architecture:
    """Calibration needs it first, and building a network only to ask would be most of a second start."""
    entry = cache.entry_path(weights)
    if found := cache.read(entry):
        return parse_architecture(found[0]["model"])
    cache.write(entry, {"model": model().config.model_dump(mode="json")}, {})
    return model().config


def _suits_openvino(device: torch.device, precision: str) -> bool:
    return device.type == "cpu" and (precision in ("fp32", "int8") or runtime.has_instructions(precision))
