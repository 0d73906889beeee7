"""Choosing the device and the arithmetic that it does best."""

import ctypes
import platform
import re
from contextlib import AbstractContextManager, nullcontext

import torch

from hohonet.errors import HohonetError
from hohonet.models.layers import rewrite

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Of glibc's `mallopt`.
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def pick_device(name: str = "auto") -> torch.device:
    """The device named `cpu`, `cuda` or `cuda:N`, checked to exist. `auto` is CUDA if there is any."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]*))?", name):
        raise HohonetError(f"unknown device '{name}'; use auto, cpu, cuda or cuda:N")
    if name != "cpu" and int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise HohonetError(f"there is no device {name}; this machine has {torch.cuda.device_count()} CUDA devices")
    return torch.device(name)


def device_name(device: torch.device) -> str:
    """The model of the card or of the CPU."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine())


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type that `fp32`, `bf16` or `fp16` names, or for `auto` the fastest on this device.

    `auto` is half precision only where the hardware has it: emulated, it is far slower than float32.
    """
    if precision != "auto":
        if precision not in DTYPES:
            raise HohonetError(f"unknown precision '{precision}'; use auto, {', '.join(DTYPES)}")
        return DTYPES[precision]
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """A context in which networks compute in `dtype`. For float32 it switches mixed precision off."""
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def cudnn_kernels(device: torch.device, *, search: bool = False, tf32: bool = False) -> AbstractContextManager[object]:
    """A context that sets how cuDNN picks kernels: whether it times them for each new shape, and may round to TF32.

    Left to itself it rounds. A program that has asked for repeatable results, or switched cuDNN off, keeps that.
    """
    if device.type != "cuda":
        return nullcontext()
    cudnn = torch.backends.cudnn
    search = search and not cudnn.deterministic
    return cudnn.flags(enabled=cudnn.enabled, benchmark=search, deterministic=cudnn.deterministic, allow_tf32=tf32)


def to_device(model: torch.nn.Module, device: torch.device) -> None:
    """Move the model, in the form that runs fastest. Its function and its weights' names stay as they were."""
    rewrite(model)
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if model.training and device.type == "cpu":
        keep_freed_memory()


def keep_freed_memory() -> None:
    """Make this process keep the memory that it frees, so that the next training step reuses it.

    glibc gives each large tensor back to the system, and clearing its pages again is a third of a CPU's training step.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def step_in_memory_order(optimiser: torch.optim.Optimizer) -> None:
    """Show a fused optimiser channels-last weights as contiguous during each step, or on a CPU it would copy them."""

    def permute(*order: int) -> None:
        for weight in (weight for group in optimiser.param_groups for weight in group["params"]):
            if weight.is_cpu and weight.ndim == 4 and weight.grad is not None:
                for tensor in (weight, weight.grad, *optimiser.state.get(weight, {}).values()):
                    if tensor is not None and tensor.ndim == 4:
                        tensor.data = tensor.data.permute(order)

    optimiser.register_step_pre_hook(lambda *_: permute(0, 2, 3, 1))
    optimiser.register_step_post_hook(lambda *_: permute(0, 3, 1, 2))
