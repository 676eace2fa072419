"""An HDF5 file may come from anyone. It can name other files, load filters as plugins, and declare
arrays far larger than itself. genbounds writes none of that, and reads none."""

import math
import re
from pathlib import Path
from typing import Any

import h5py

from genbounds.core.errors import GenboundsError
from genbounds.store.layout import CACHE

CACHED = re.compile(rf"{CACHE}/\w+/\w+\.h5")
BUILT_IN_FILTERS = {h5py.h5z.FILTER_FLETCHER32, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE}
MOST_DEFLATED = 1032  # The format allows no better ratio.


def in_cache(results_dir: Path, name: str) -> Path:
    """Find the file that a stored row or another file refers to."""
    if not CACHED.fullmatch(name):
        raise GenboundsError(f"{name!r} is not a file in the cache of {results_dir}.")
    return results_dir / name


def _array_fault(array: h5py.Dataset, file_size: int) -> str:
    layout = array.id.get_create_plist()
    if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
        return "is stored in another file"
    filters = {layout.get_filter(index)[0] for index in range(layout.get_nfilters())}
    if filters - BUILT_IN_FILTERS or array.dtype.kind not in "biufc" or array.shape is None:
        return "is no plain array of numbers"
    room = file_size * (MOST_DEFLATED if h5py.h5z.FILTER_DEFLATE in filters else 1)
    for shape in (array.shape, array.chunks or ()):
        if math.prod(max(1, side) for side in shape) * array.dtype.itemsize > max(room, 2**24):
            return f"declares the shape {shape}, which is more than the file holds"
    return ""


def first_fault(file: h5py.File) -> str | None:
    """Links are looked at, and none is followed."""
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        if not isinstance(link, h5py.HardLink):
            return f"{name!r} is a link"
        entry = file[name]
        if isinstance(entry, h5py.Dataset) and (
            fault := _array_fault(entry, file.id.get_filesize())
        ):
            return f"{name!r} {fault}"
    return None
