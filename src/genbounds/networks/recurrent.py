"""The torch module of the built-in language model."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn


class Recurrent(nn.Module):
    def __init__(self, vocabulary: int, embedding: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, embedding)
        widths = pairwise([embedding, *hidden])
        self.layers = nn.ModuleList(nn.LSTM(*pair, batch_first=True) for pair in widths)
        self.head = nn.Linear(hidden[-1], vocabulary)

    def forward(self, tokens: Tensor) -> Tensor:
        signal = self.embedding(tokens)
        for layer in self.layers:
            signal = layer(signal)[0]
        logits: Tensor = self.head(signal)
        return logits
