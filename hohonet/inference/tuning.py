"""A network made quick for inference: the same weights, rearranged by a program."""

import copy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hohonet.devices import autocast, to_device
from hohonet.models.layers import ConvThenUpsample, WrapConv2d
from hohonet.models.network import Network
from hohonet.models.resnet import Residual, ResNet

# These classes only. A subclass may standardise its weights, keep to float32, or end with an activation.
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, WrapConv2d, ConvThenUpsample)
NORMALISATIONS = (nn.BatchNorm1d, nn.BatchNorm2d)
# In these, a child's place says that it takes the output of the child before it.
CHAINS = (nn.Sequential.forward, ResNet.forward, Residual.forward)


class Tuned(Network):
    """A copy with batch normalisation folded away, channels last, and weights cast once to `dtype`."""

    def __init__(self, model: Network, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(model.config)
        self.device, self.dtype = device, dtype
        self.model = copy.deepcopy(model).eval().requires_grad_(False)
        for chain in [module for module in self.model.modules() if type(module).forward in CHAINS]:
            _fold_normalisation(chain)
        to_device(self.model, device)
        # Only within these is every convolution known to run under autocast.
        for trunk in (module for module in self.model.modules() if isinstance(module, nn.Sequential | ResNet)):
            for module in trunk.modules():
                if type(module) in CONVOLUTIONS:
                    module.to(dtype)

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        with autocast(self.device, self.dtype):
            return self.model(*inputs)


def _fold_normalisation(chain: nn.Module) -> None:
    # `named_children` would pass over a layer that the chain uses for a second time.
    for (name, layer), (next_name, norm) in pairwise(list[tuple[str, Any]](chain._modules.items())):
        if type(layer) in CONVOLUTIONS and type(norm) in NORMALISATIONS and norm.track_running_stats:
            setattr(chain, name, fuse_conv_bn_eval(layer, norm))
            setattr(chain, next_name, nn.Identity())
