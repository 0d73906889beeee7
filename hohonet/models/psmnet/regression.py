"""The paper's pose head."""

import torch
from torch import Tensor, nn


class RegressionHead(nn.Module):
    """Strided convolutions along both views' tokens, then a linear layer that gives the pose's `correction`."""

    def __init__(self, width: int, tokens: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(4 * width, width, 2, 2),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.Flatten(2),
            nn.Conv1d(width, width // 4, 3, 3),
            nn.BatchNorm1d(width // 4),
            nn.ReLU(inplace=True),
            nn.Conv1d(width // 4, 1, 3, 3),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(tokens // 2 // 3 // 3, 3),
        )

    def forward(self, features: Tensor, *_: object) -> dict[str, Tensor]:
        return {"correction": self.layers(torch.stack(features.flatten(2).chunk(2), dim=2)).float()}
