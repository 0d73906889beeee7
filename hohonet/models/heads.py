"""From the shared latent (B, D, W) to per-pixel and per-column predictions."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from hohonet.models.layers import column_block, interpolation_matrix

Basis = Literal["idct", "interpolation"]


def basis_matrix(basis: Basis, components: int, height: int) -> Tensor:
    """(H, r): what each of a column's r numbers adds to its rows. As released, the first cosine is not halved."""
    if basis == "interpolation":
        return interpolation_matrix(components, height, wrap=False)
    rows = torch.arange(height, dtype=torch.float64) + 0.5
    return torch.cos(torch.outer(rows, torch.arange(components)) * math.pi / height).float()


class DenseHead(nn.Module):
    """Horizon to dense: r numbers per column and output channel, times a basis, give (B, N, H, W)."""

    basis: Tensor

    def __init__(self, latent: int, outputs: int, basis: Tensor, dropout: float, initial_value: float) -> None:
        super().__init__()
        self.register_buffer("basis", basis, persistent=False)
        self.hidden = column_block(latent, latent, bias=True)
        self.dropout = nn.Dropout(dropout)
        self.components = nn.Conv1d(latent, outputs * basis.shape[1], 1, bias=False)
        self.bias = nn.Parameter(torch.full((outputs,), initial_value))
        nn.init.normal_(self.components.weight, std=0.1 / math.sqrt(latent / 2))

    def forward(self, latent: Tensor) -> Tensor:
        components = self.components(self.dropout(self.hidden(latent))).unflatten(1, (len(self.bias), -1))
        # Half precision would round depth to centimetres.
        with torch.autocast(latent.device.type, enabled=False):
            return self.basis @ components.float() + self.bias[:, None, None]


class ColumnHead(nn.Conv1d):
    """One linear map per column, in float32: half precision would move a far wall by decimetres."""

    def __init__(self, latent: int, outputs: int) -> None:
        super().__init__(latent, outputs, 1, bias=False)

    def forward(self, latent: Tensor) -> Tensor:
        with torch.autocast(latent.device.type, enabled=False):
            return super().forward(latent.float())
