"""SP²'s transformer: LoFTR's linear attention, within each view and between the two."""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

HEADS = 8


def position_code(channels: int, size: int) -> Tensor:
    """(size², channels): sine and cosine of the column, then of the row, at each of channels / 4 frequencies."""
    frequency = 10000 ** (-torch.arange(channels // 4) / (channels // 4))
    column, row = torch.meshgrid(*2 * [torch.arange(1.0, size + 1)], indexing="xy")
    x, y = column.reshape(-1, 1) * frequency, row.reshape(-1, 1) * frequency
    return torch.stack([x.sin(), x.cos(), y.sin(), y.cos()], dim=-1).flatten(1)


class LinearAttention(nn.Module):
    """Updates tokens (B, N, C) from a source's, in time linear in N."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (nn.Linear(channels, channels, bias=False) for _ in range(4))
        self.mix = nn.Sequential(
            nn.Linear(2 * channels, 2 * channels, bias=False), nn.ReLU(), nn.Linear(2 * channels, channels, bias=False)
        )
        self.message_norm, self.change_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        for weight in self.parameters():
            if weight.ndim > 1:
                nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        query, key, value = (
            tokens.unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for tokens in (elu(self.query(x)) + 1, elu(self.key(source)) + 1, self.value(source))
        )
        # Means, not sums, over the source: thousands of tokens would overflow float16.
        key = key / key.shape[2]
        message = query @ (key.mT @ value) / (query @ key.sum(dim=2)[..., None] + 1e-6)
        message = self.message_norm(self.merge(message.transpose(1, 2).flatten(2)))
        return x + self.change_norm(self.mix(torch.cat([x, message], dim=-1)))


class Transformer(nn.Module):
    """Maps both views' features (2B, C, n, n), the anchors first, to features of the same shape."""

    position: Tensor

    def __init__(self, channels: int, size: int, layers: int) -> None:
        super().__init__()
        self.register_buffer("position", position_code(channels, size), persistent=False)
        self.within = nn.ModuleList(LinearAttention(channels) for _ in range(layers))
        self.between = nn.ModuleList(LinearAttention(channels) for _ in range(layers))

    def forward(self, features: Tensor) -> Tensor:
        tokens = features.flatten(2).mT + self.position
        for within, between in zip(self.within, self.between, strict=True):
            anchor, other = within(tokens, tokens).chunk(2)
            anchor = between(anchor, other)
            tokens = torch.cat([anchor, between(other, anchor)])
        return tokens.mT.reshape(features.shape)
