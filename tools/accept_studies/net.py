from torch import nn


def net(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 5), nn.ReLU(), nn.Dropout(0.1), nn.Linear(5, outputs))
