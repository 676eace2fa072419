"""Where a long computation runs, and how it goes on after a kill. Neither decides its result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from genbounds.core.arrays import Weights

State = Mapping[str, Weights]
"""Groups of named arrays."""


class Resume(Protocol):
    def load(self) -> State | None:
        """What an earlier attempt saved last, if anything."""

    def save_if_due(self, state: Callable[[], State]) -> None:
        """Called wherever the work could go on from."""


class NoResume:
    def load(self) -> State | None:
        return None

    def save_if_due(self, state: Callable[[], State]) -> None:
        pass


@dataclass(frozen=True)
class Runtime:
    device: str = "cpu"
    resume: Resume = field(default_factory=NoResume)
    label: str = "genbounds"
    """Names the run in progress bars and logs."""


ON_CPU = Runtime()
