"""Running a network in torch: as it is on a CPU, and as a captured graph on CUDA."""

import threading
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hohonet.devices import DTYPES, cudnn_kernels
from hohonet.inference.engines.engine import Engine, FromPixels, Pictures
from hohonet.inference.tuning import Tuned
from hohonet.models.network import Network
from hohonet.tasks.scorer import Outputs, run_network

Forward = Callable[..., dict[str, Tensor]]

# Compiling takes about a minute, which a short job would never win back.
COMPILE_AFTER_PICTURES = 20_000
WARM_UP_CALLS = 3


class TorchEngine(Engine):
    """Runs a network in torch on one device, one call at a time."""

    def __init__(self, model: Network, device: torch.device, precision: str) -> None:
        self.config, self.precision = model.config, precision
        self.network = Tuned(model, device, DTYPES[precision])
        # One call fills the device, and cuDNN's settings are the whole process's.
        self._lock = threading.Lock()

    def run(self, images: Pictures, depths: Pictures | None) -> list[Outputs]:
        with self._lock:
            return run_network(self.network, images, depths, self.network.device)

    def describe(self) -> str:
        return f"tuned torch, {self.precision}"


class CudaEngine(TorchEngine):
    def __init__(
        self, model: Network, device: torch.device, precision: str, compile_after: int = COMPILE_AFTER_PICTURES
    ) -> None:
        super().__init__(model, device, precision)
        self.compile_after = compile_after
        self._plain = FromPixels(self.network)
        self._forward: Forward = self._plain
        self._may_compile, self._pictures = True, 0
        self._graphs: dict[int, _Graph] = {}

    def run(self, images: Pictures, depths: Pictures | None) -> list[Outputs]:
        groups, count = [images] if depths is None else [images, depths], len(images)
        # Buffers made in a caller's inference mode could not be filled outside it.
        with self._lock, torch.cuda.device(self.network.device), torch.inference_mode(False), torch.no_grad():
            if self._may_compile and self._pictures >= self.compile_after:
                self._may_compile, self._forward, self._graphs = False, torch.compile(self._plain, dynamic=False), {}
            if count not in self._graphs:
                self._graphs[count] = self._record(groups)
            self._pictures += count
            outputs = self._graphs[count].replay(groups)
        return [{name: value[index] for name, value in outputs.items()} for index in range(count)]

    def describe(self) -> str:
        return f"CUDA graphs{'' if self._forward is self._plain else ', compiled'}, {self.precision}"

    def _record(self, groups: list[Pictures]) -> "_Graph":
        from torch._dynamo.exc import TorchDynamoException

        try:
            return _Graph(self._forward, groups)
        except TorchDynamoException as error:
            # It needs Triton, a C compiler and a recent card.
            warnings.warn(f"going on without torch.compile, which failed: {error}", stacklevel=1)
            self._forward = self._plain
            return _Graph(self._forward, groups)


class _Graph:
    """The launches of one forward pass, recorded against buffers that stay in place."""

    def __init__(self, forward: Forward, groups: list[Pictures]) -> None:
        self.pinned = [torch.from_numpy(np.stack(group)).pin_memory() for group in groups]
        self.inputs = [buffer.cuda() for buffer in self.pinned]
        self.graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with cudnn_kernels(stream.device, search=True):
            # Compiling, and cuDNN's search for kernels, cannot be recorded.
            with torch.cuda.stream(stream):
                for _ in range(WARM_UP_CALLS):
                    forward(*self.inputs)
            torch.cuda.current_stream().wait_stream(stream)
            # Another thread's engine may be using the card meanwhile.
            with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
                self.outputs = forward(*self.inputs)

    def replay(self, groups: list[Pictures]) -> Outputs:
        for group, pinned, buffer in zip(groups, self.pinned, self.inputs, strict=True):
            np.stack(group, out=pinned.numpy())
            buffer.copy_(pinned, non_blocking=True)
        self.graph.replay()
        # Copying back waits for the card, after which the pinned buffers are free again.
        return {name: value.cpu().numpy() for name, value in self.outputs.items()}
