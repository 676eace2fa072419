"""How a short code is searched for. Planning reads this, so it loads no torch."""

from dataclasses import dataclass

MAX_DIMENSION = 2**17


@dataclass(frozen=True)
class CodeSettings:
    """Only the seed bears on the certificate's truth, as the decoder needs it."""

    dimension: int = 1000
    epochs: int = 10
    batch_size: int = 125
    lr: float = 0.3
    seed: int = 0
