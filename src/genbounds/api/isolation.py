"""A public call neither feels nor changes the state of the program that makes it."""

import logging
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from genbounds.core.torch_state import exact_arithmetic, own_random_state


@contextmanager
def isolated() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(own_random_state())
        stack.enter_context(exact_arithmetic())
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        # Progress shows as lines where there is no terminal for a bar, as in a notebook.
        if not (log := logging.getLogger("genbounds")).hasHandlers():
            stack.callback(log.setLevel, log.level)
            stack.callback(log.removeHandler, handler := logging.StreamHandler())
            log.addHandler(handler)
            log.setLevel(log.level or logging.INFO)
        yield
