import torch
from torch import Tensor, nn


class Transformer(nn.Module):
    """One block of attention over the square patches of an image."""

    def __init__(self, shape: tuple[int, int, int], outputs: int, patch: int = 7, width: int = 32):
        super().__init__()
        patches = (shape[1] // patch) * (shape[2] // patch)
        self.embed = nn.Conv2d(shape[0], width, patch, stride=patch)
        self.position = nn.Parameter(0.3 * torch.randn(patches, width))
        self.block = nn.TransformerEncoderLayer(
            width, 4, 2 * width, dropout=0, activation="gelu", batch_first=True, norm_first=True
        )
        self.head = nn.Linear(patches * width, outputs)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.embed(images).flatten(2).transpose(1, 2) + self.position
        return self.head(self.block(tokens).flatten(1))
