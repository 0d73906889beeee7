"""Choosing the device and the arithmetic that it does best."""

import torch

from hohonet.errors import HohonetError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (number or "0").isdigit()):
        raise HohonetError(f"unknown device '{name}'; use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise HohonetError(f"there is no device {name}; this machine has {torch.cuda.device_count()} CUDA devices")
    return torch.device(name)


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is half precision only where the hardware has it: emulated, it is far slower than float32."""
    if precision != "auto":
        if precision not in DTYPES:
            raise HohonetError(f"unknown precision '{precision}'; use auto, {', '.join(DTYPES)}")
        return DTYPES[precision]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def to_device(model: torch.nn.Module, device: torch.device) -> None:
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
