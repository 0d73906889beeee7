"""Refinement: letting the columns of a horizontal feature (B, C, W) see one another."""

import torch
from torch import Tensor, nn

ATTENTION_HEADS = 8


def position_code(width: int, channels: int) -> Tensor:
    """(W, C) sines and cosines, interleaved."""
    frequency = 10000.0 ** (-torch.arange(0, channels, 2, dtype=torch.float64) / channels)
    phase = torch.outer(torch.arange(width), frequency)
    return torch.stack([phase.sin(), phase.cos()], dim=2).flatten(1).float()


class SelfAttention(nn.Module):
    position: Tensor

    def __init__(self, channels: int, width: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("position", position_code(width, channels), persistent=False)
        self.layer = nn.TransformerEncoderLayer(
            channels, ATTENTION_HEADS, feed_forward, dropout, batch_first=True, norm_first=True
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.transpose(1, 2) + self.position).transpose(1, 2)


class BiLSTM(nn.Module):
    """Two layers; the result has `2 * hidden` channels."""

    def __init__(self, channels: int, hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.rnn = nn.LSTM(channels, hidden, num_layers=2, dropout=dropout, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        # On CUDA, autocast may give a recurrence fp16 even under bf16, where no loss scaling protects its gradients.
        with torch.autocast(x.device.type, enabled=False):
            return self.rnn(x.float().permute(2, 0, 1))[0].permute(1, 2, 0)
