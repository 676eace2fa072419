"""Where a stored file comes from: its job, and the versions and memory of its process."""

import platform
import re
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, TypedDict

LIBRARIES = ("numpy", "scipy", "h5py", "numba", "torch", "pandas", "matplotlib", "seaborn")


class Origin(TypedDict, total=False):
    stage: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    code: str
    device: str
    seconds: float
    peak_memory_mb: int
    versions: dict[str, str]


def versions() -> dict[str, str]:
    """List the versions of Python, genbounds and the libraries that this process has loaded."""
    found = {"python": platform.python_version()}
    with suppress(metadata.PackageNotFoundError):
        found["genbounds"] = metadata.version("genbounds")
    loaded = (name for name in LIBRARIES if name in sys.modules)
    return found | {name: str(sys.modules[name].__version__) for name in loaded}


def peak_memory_mb() -> float:
    # On Linux, getrusage would also count the parent's memory at the time of the fork.
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return int(peak[1]) / 1024
    import resource  # Windows has none, and a saved certificate needs none

    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
